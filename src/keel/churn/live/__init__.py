"""Live records: reading billing, tickets and usage from the apps that hold them, into the book."""
