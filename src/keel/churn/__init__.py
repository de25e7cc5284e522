"""Find the customer about to leave, work out why, and run the save play."""
