"""Linear: tickets to read, and a task to create."""
