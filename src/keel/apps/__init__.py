"""One module or folder per service: its reads, its actions and its preflight check."""
