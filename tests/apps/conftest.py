from contextlib import ExitStack

import pytest

from keel.runtime.config import Config
from keel.runtime.context import Context
from keel.sandbox import Sandbox
from tests.apps.samples import APPS, Writes


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def settings(sandbox, tmp_path):
    return sandbox.env(*APPS) | {"KEEL_HOME": str(tmp_path / "home")}


@pytest.fixture
def connect(settings):
    """Makes a context on the sandbox, with some settings changed."""
    with ExitStack() as stack:
        yield lambda clock=None, **changes: stack.enter_context(
            Context(Config(settings | changes), clock=clock, workflows=[Writes()])
        )


@pytest.fixture
def context(connect):
    return connect()
