"""Reading the book from CSV and xlsx files, as people save them."""
