"""A play as a reviewer reads it in a terminal."""

import pytest

from keel.cli import render
from keel.cli.repeats import Repeats
from keel.cli.work import print_rehearsal
from keel.runtime.config import Config
from keel.runtime.context import Context
from keel.service import review, work

STORY = (
    "Seats at Acme fell from 311 to 119 in five weeks [usage:acme]. The likely cause is a sign-in fault from January."
)


@pytest.fixture
def shown(team, capsys):
    def show(task):
        render.print_case(review.present(team.context, task["id"]))
        return " ".join(capsys.readouterr().out.split())

    return show


def test_the_email_comes_first_and_the_story_is_told_once(team, shown):
    text = shown(team.rescue("acme"))
    assert text.index("Hello Acme Robotics team") < text.index("Notion page")
    assert text.count("Its timing and severity give") == text.count("Look for a workaround") == 1


def test_an_email_is_never_folded(team, shown):
    task = team.rescue("acme")
    sentence = (
        "We have been looking at this for some weeks, and would very much like to talk it over with you on a call."
    )
    review.edit(team.context, task["id"], "dana", {3: {"body": sentence}, 2: {"text": sentence}})
    assert shown(task).count(sentence) == 2


def test_one_changed_word_among_repeats_is_shown():
    repeats = Repeats()
    repeats.remember(STORY)
    folded = repeats.fold(f"{STORY} The likely cause is a sign-in fault from July.\n\n- Call them")
    assert folded.splitlines() == [
        "↑ As above: “Seats at Acme fell from 311 to 119 in…” (2 sentences)",
        "The likely cause is a sign-in fault from July.",
        "",
        "- Call them",
    ]


def test_a_snooze_is_shown_and_review_is_not_suggested(team_with, capsys, monkeypatch):
    team = team_with()
    monkeypatch.setattr(render, "Clock", lambda: team.clock)
    task = review.snooze(team.context, team.rescue("acme")["id"], "dana", 3)
    render.print_tasks([task])
    render.print_next_steps([task])
    printed = capsys.readouterr().out
    assert ("snoozed until 2027-03-13" in printed, "keel review" in printed) == (True, False)


def test_a_dry_run_shows_what_the_rules_would_block_now(team, capsys):
    task = team.rescue("acme")
    review.approve(team.context, task["id"], "dana")
    team.change("acme", tags="DNC")
    settings = dict(team.context.config.values) | {"KEEL_DRY_RUN": "true"}
    with Context(Config(settings), clock=team.clock) as dry:
        work.run(dry)
        print_rehearsal(review.rehearsed(dry, task["id"], team.clock.now()))
    text = " ".join(capsys.readouterr().out.split())
    assert "Customer email: blocked. Acme Robotics is tagged DNC" in text
    assert ("Linear task" in text, "Hello Acme" in text) == (True, False)
