"""The citations workflow: from a citation-needed tag to a sourced, reviewed edit."""
