"""Web search: Brave, or a SearXNG instance."""
