"""Measurements of Keel itself, run by `keel eval`."""
