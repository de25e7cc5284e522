"""Tasks, plans, policy, the gate, the write path and the ledger. Knows no workflow, app or model."""
