import sys
from importlib import import_module

NAMES = ("throughput", "latency", "footprint", "scaling")

chosen = sys.argv[1:] or NAMES
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"No benchmark is called {min(unknown)}. Choose from {', '.join(NAMES)}.")
sys.exit(not all([import_module(f"benchmarks.speed.{name}").measure() for name in chosen]))
