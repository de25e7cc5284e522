"""What the speed benchmarks share: child processes with a clean environment, and the line that reports a ratio."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent.parent


def clean_env(settings: Mapping[str, str]) -> dict[str, str]:
    """The example settings are all commented out, so naming them keeps a developer's own .env away."""
    return {"PATH": os.environ["PATH"], "KEEL_ENV_FILE": str(ROOT / ".env.example"), **settings}


@contextmanager
def python(*arguments: str, settings: Mapping[str, str]) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """A child that says when it is ready, and the first line that it printed."""
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=clean_env(settings),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as child:
        try:
            assert child.stdout
            yield child, child.stdout.readline().strip()
        finally:
            child.terminate()
            child.communicate()


@contextmanager
def postgres() -> Iterator[str]:
    """The URL of a throwaway cluster."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        cluster = [f"{folder}/postgres", str(port)]
        subprocess.run([ROOT / "scripts/postgres.sh", "start", *cluster], check=True)
        try:
            yield f"postgresql://keel@127.0.0.1:{port}/postgres"
        finally:
            subprocess.run([ROOT / "scripts/postgres.sh", "stop", *cluster], check=True)


def wait_until(condition: Callable[[], object], every: float = 0.01) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the benchmark's work never finished")
        time.sleep(every)


def report(what: str, figures: str, ratio: float, *, at_least: float = 0, at_most: float = float("inf")) -> bool:
    met = at_least <= ratio <= at_most
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    print(f"{what}\n  {figures}\n  {ratio:.2f} (target: {target}) {'met' if met else 'MISSED'}", flush=True)
    return met
