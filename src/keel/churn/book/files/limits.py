"""The most that one import reads. A larger book can be imported in parts."""

MAX_FILE_BYTES = 200_000_000
MAX_WORKBOOK_BYTES = 200_000_000
"""Unpacked."""
MAX_ROWS = {"accounts": 200_000, "usage": 6_000_000, "tickets": 500_000, "invoices": 500_000}
MAX_COLUMNS = 1000
MAX_ID_LENGTH = 200
MAX_NUMBER = 1e12
