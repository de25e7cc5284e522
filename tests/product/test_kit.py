import subprocess
import sys
from pathlib import Path

import pytest

import keel
from keel.testing import SCENARIOS, check_action


class Append(keel.Action):
    type = "append"
    app = "file"
    title = "Line"

    path: str

    def preview(self, context):
        return []

    def perform(self, context, write):
        with Path(self.path).open("a") as file:
            print(write.key, file=file)
        return keel.Resource(write.key)

    def find(self, context, write):
        return keel.Resource(write.key) if write.key in lines(self) else None

    def verify(self, context, write, resource):
        if resource.id not in lines(self):
            raise keel.Mismatch("not there")
        return {}


class NeverFinds(Append):
    def find(self, context, write):
        return None


class AlwaysFinds(Append):
    def find(self, context, write):
        return keel.Resource(write.key)


class AlwaysVerifies(Append):
    def verify(self, context, write, resource):
        return {}


def lines(action):
    return Path(action.path).read_text().split()


def check(kind, scenario, tmp_path):
    (tmp_path / "lines").touch()
    check_action(kind(path=str(tmp_path / "lines")), lambda action: len(lines(action)), scenario)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_sound_action_passes(tmp_path, scenario):
    check(Append, scenario, tmp_path)


@pytest.mark.parametrize(
    ("kind", "scenario", "problem"),
    [
        (NeverFinds, "reply lost", "written 2 times"),
        (NeverFinds, "killed after sending", "written 2 times"),
        (AlwaysFinds, "request lost", "written 0 times"),
        (AlwaysVerifies, "never saved", "never saved"),
    ],
)
def test_an_unsound_action_is_caught(tmp_path, kind, scenario, problem):
    with pytest.raises(AssertionError, match=problem):
        check(kind, scenario, tmp_path)


def test_every_public_name_resolves_and_importing_the_package_loads_none_of_them():
    assert all(getattr(keel, name) for name in keel.__all__)
    probe = "import keel, sys; from keel import cli; print('pydantic' in sys.modules, 'sqlalchemy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).split() == ["False", "False"]
