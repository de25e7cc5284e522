"""Finding sources for a claim, and deciding whether they support it and can be relied on."""
