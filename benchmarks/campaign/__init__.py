"""The fault campaign: real workers under seeded faults, judged by what the apps hold. See docs/reliability.md."""
