"""The book of business: accounts with their usage, tickets and invoices, ranked by risk."""
