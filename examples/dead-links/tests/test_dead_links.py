import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from keel_dead_links import MendLink

from keel.testing import SCENARIOS, check_action


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_fix_is_written_once(tmp_path, scenario):
    page = tmp_path / "index.md"
    page.write_text("See [the guide](old.md).")

    check_action(MendLink(page=page, old="old.md", new="new.md"), lambda _: page.read_text().count("new.md"), scenario)


def test_keel_finds_gates_and_mends_the_sample(tmp_path):
    folder = shutil.copytree(Path(__file__).parent.parent / "sample", tmp_path / "handbook")
    env = {"PATH": os.environ["PATH"], "DEAD_LINKS_FOLDER": str(folder)}

    def keel(*arguments):
        command = [sys.executable, "-m", "keel", *arguments, "--json"]
        return json.loads(subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, check=True).stdout)

    found = keel("discover", "--workflow", "dead-links")
    assert [task["state"] for task in keel("run")] == ["gate_pending"] * 2
    assert "(install.md)" in (folder / "index.md").read_text()

    keel("approve", *(task["id"] for task in found), "--reviewer", "author")

    assert [task["state"] for task in keel("run")] == ["verified"] * 2
    assert "(guides/installing.md), then read [the deployment guide](guides/deploying.md#steps)" in (
        (folder / "index.md").read_text()
    )
    assert keel("discover", "--workflow", "dead-links") == []
