"""From one account's snapshot to a save play: the two planners, the checks on their work, and the plan."""
