"""A real Keel process that sends itself a signal at a fault point: `process.py run|worker [POINT SIGNAL]`."""

import os
import signal
import sys
import threading

from keel.runtime.config import Config
from keel.runtime.context import Context
from keel.service import work
from tests.runtime.board import WORKFLOWS

mode, *fault = sys.argv[1:]


def at_fault_point(point, action_type):
    if fault and point == fault[0]:
        signal.raise_signal(getattr(signal, fault.pop()))
        fault.clear()


with Context(Config(os.environ), workflows=WORKFLOWS, at_fault_point=at_fault_point) as context:
    if mode == "run":
        with work.on_engine(context):
            work.run(context, wait=True)
    else:
        stop = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stop.set())
        with work.in_background(context):
            print("ready", flush=True)
            stop.wait()
