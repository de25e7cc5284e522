"""Slack: alerts to the team, and buttons to approve a plan."""
