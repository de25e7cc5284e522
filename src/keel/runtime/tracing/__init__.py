"""OpenTelemetry spans: how they are opened, what they may hold, and where they are kept."""
