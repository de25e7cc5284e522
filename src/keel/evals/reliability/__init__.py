"""The reliability suite: the real policy, gate, write path and ledger, judged by what the apps end up holding."""
