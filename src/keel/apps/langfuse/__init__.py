"""Langfuse: spans go out over OTLP, and come back through its observations API."""
