"""Keeps worker processes running, as a service manager would."""

import math
import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from itertools import count
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

from benchmarks.campaign.worker import serve


class Crew:
    def __init__(self, settings: dict[str, str], folder: Path, size: int, seed: str) -> None:
        self.version = 1
        self._settings, self._folder, self._size = settings, folder, size
        self._seeds = (f"{seed} {number}" for number in count())
        self._forks = multiprocessing.get_context("forkserver")
        self._forks.set_forkserver_preload(["benchmarks.campaign.preload"])
        self._working: list[BaseProcess] = []
        self._draining: list[BaseProcess] = []
        self._paused_until: dict[int, float] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._manager = threading.Thread(target=self._manage)

    def __enter__(self) -> Self:
        self._manager.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._manager.join()
        for process in self._working + self._draining:
            process.kill()
            process.join()

    def continue_after(self, pid: int, seconds: float) -> None:
        with self._lock:
            self._paused_until[pid] = time.monotonic() + seconds

    def upgrade(self) -> None:
        """Send every worker SIGTERM, and start the next version's while those drain."""
        with self._lock:
            self.version += 1
            for process in self._working:
                process.terminate()
            self._draining += self._working
            self._working = []

    def _manage(self) -> None:
        while not self._closing.wait(0.1):
            with self._lock:
                self._working = [process for process in self._working if process.is_alive()]
                self._draining = [process for process in self._draining if process.is_alive()]
                while len(self._working) < self._size:
                    arguments = (self._settings, self._folder, self.version, next(self._seeds))
                    self._working.append(self._forks.Process(target=serve, args=arguments, daemon=True))
                    self._working[-1].start()
                self._resume()

    def _resume(self) -> None:
        for process in self._working + self._draining:
            if process.pid and self._paused_until.get(process.pid, math.inf) <= time.monotonic():
                del self._paused_until[process.pid]
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGCONT)
