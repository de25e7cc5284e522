"""Why usage fell. Computed from the records, never asked of a model."""
