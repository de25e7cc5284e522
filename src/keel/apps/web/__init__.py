"""Opening pages that strangers control, and reading their text and metadata."""
