"""From approval on, judged by what the real MediaWiki holds."""

import pytest

from keel.service import review
from tests.citations.desk import BRIDGE, with_refs_named

pytestmark = pytest.mark.xdist_group("mediawiki")

CITED = BRIDGE.replace("{{cn}}", "REF")


def edits(desk):
    return desk.wiki.keels_edits(desk.title)


def footnotes(desk, task):
    return desk.show(task)["plan"]["actions"][0]["fields"]["footnotes"]


def test_an_edit_changes_only_the_tag_discloses_the_tool_and_is_not_minor(real):
    [task] = real.landed()
    [edit], [action] = edits(real), real.show(task)["actions"]
    assert edit["text"] == BRIDGE.replace("{{cn}}", footnotes(real, task))
    assert "Keel" in edit["comment"] and action["key"][:16] in edit["comment"]
    assert not edit["minor"]
    assert action["receipt"]["id"] == str(edit["revid"])
    assert review.replay(real.context, task)["actions"][0]["status"] == "skipped"
    assert len(edits(real)) == 1


def test_several_tasks_on_one_page_all_land(real):
    text = (
        "{{Infobox bridge||opened=1931{{cn}}}}\n"
        "The town exported peanut oil{{cn}}, dried timber {{fact}}, and cocoa.{{cn}}\n\n"
        "The arch is painted red.{{cn}} The arch is painted red.{{cn}}\n"
        "{|\n! Pier !! Depth\n|-\n| North || {{convert|20|m|ft}}{{cn}}\n|}\n"
        "{{Citation needed span|text=The toll ended in [[1960]].}} It ''is free.</ref>"
    )
    real.landed(text)
    assert real.page() == (
        text.replace("{{cn}},", ",REF")
        .replace(" {{fact}},", ",REF")
        .replace("{{cn}}", "REF")
        .replace("{{Citation needed span|text=The toll ended in [[1960]].}}", "The toll ended in [[1960]].REF")
    )
    assert len(edits(real)) == 8


@pytest.mark.parametrize(
    ("old", "new"),
    [("A ferry", "A rope ferry"), ("wide here.", "wide here.{{cn}}"), ("painted red", "painted blue")],
    ids=["another paragraph", "a tag above", "the next sentence"],
)
def test_it_lands_after_someone_elses_edit_and_keeps_that(real, old, new):
    [task] = real.approved()
    real.wiki.replace(real.title, old, new)
    assert real.outcome(task).startswith("verified")
    assert real.page() == CITED.replace(old, new)


def test_it_lands_after_a_move(real):
    [task] = real.approved()
    real.wiki.do("move", **{"from": real.title, "to": f"{real.title} (moved)"})
    assert real.outcome(task).startswith("verified")
    assert with_refs_named(real.wiki.text(f"{real.title} (moved)")) == CITED
    assert real.page().startswith("#REDIRECT")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("1931", "1932", "has been changed"),
        ("{{cn}}", "<ref>Holt, p. 3</ref>", "has cited"),
        ("{{cn}}", "<ref>Holt, p. 3</ref>{{cn}}", "has cited"),
        ("{{cn}}", "", "removed the tag"),
    ],
)
def test_it_is_abandoned_if_the_claim_is_changed_or_cited_first(real, old, new, reason):
    [task] = real.approved()
    real.wiki.replace(real.title, old, new)
    outcome = real.outcome(task)
    assert outcome.startswith("abandoned") and reason in outcome
    assert edits(real) == []


def test_a_deleted_page_is_not_created_again(real, admin):
    [task] = real.approved()
    admin.do("delete", title=real.title)
    assert real.outcome(task) == "abandoned: The page has been deleted"
    assert real.wiki.history(real.title) == []


@pytest.mark.parametrize(
    ("notice", "reason"),
    [
        ("{{nobots}}", "nobots"),
        ("{{bots|deny=all}}", "bots"),
        ("{{bots|deny=SineBot, Editor}}", "bots"),
        ("{{bots|allow=none}}", "bots"),
        ("{{In use|time=now}}", "In use"),
        ("", "protected"),
    ],
)
def test_a_closed_page_is_left_before_any_research(real, admin, notice, reason):
    [task] = real.discover(notice + BRIDGE)
    if not notice:
        admin.do("protect", title=real.title, protections="edit=sysop")
    outcome = real.outcome(task)
    assert outcome.startswith("abandoned") and reason in outcome
    assert real.sandbox.requests("brave") == []


@pytest.mark.parametrize(("notice", "reason"), [("Nobots", "keep away"), ("In use", "working on the page")])
def test_a_notice_counts_under_the_wikis_own_redirects(real, notice, reason):
    real.wiki.edit(f"Template:{notice}", "<noinclude>A notice.</noinclude>")
    real.wiki.edit(f"Template:{real.title}", f"#REDIRECT [[Template:{notice}]]")
    [task] = real.discover(f"{{{{{real.title}}}}}\n{BRIDGE}")
    outcome = real.outcome(task)
    assert outcome.startswith("abandoned") and reason in outcome


def test_notices_and_protection_that_are_not_about_us_are_no_obstacle(real, admin):
    [task] = real.approved("{{bots|deny=SineBot}}<!-- {{nobots}} -->\n" + BRIDGE)
    admin.do("protect", title=real.title, protections="edit=autoconfirmed|move=sysop")
    assert real.outcome(task).startswith("verified")


def test_a_page_closed_after_approval_is_not_edited(real):
    [task] = real.approved()
    real.wiki.edit(real.title, "{{nobots}}" + BRIDGE)
    assert real.outcome(task).startswith("blocked")
    assert edits(real) == []


def test_a_page_in_use_after_approval_is_edited_once_it_is_free(real):
    [task] = real.approved()
    real.wiki.edit(real.title, "{{In use}}" + BRIDGE)
    assert real.outcome(task).startswith("approved")
    assert edits(real) == []
    real.wiki.edit(real.title, BRIDGE)
    assert real.outcome(task).startswith("verified")


def test_an_edit_that_would_add_a_citation_error_is_refused(real):
    [task] = real.discover('A.<ref name="a"/>\n<references>\nThe bridge opened in 1931.{{cn}}\n</references>')
    real.source("The bridge opened in 1931.")
    outcome = real.outcome(task)
    assert outcome.startswith("failed") and "would add an error" in outcome


def test_an_edit_is_refused_if_saving_would_expand_other_text(real):
    # MediaWiki leaves a subst: alone while its template is missing.
    [task] = real.approved(f"{BRIDGE}\n\n{{{{subst:{real.title}}}}}")
    real.wiki.edit(f"Template:{real.title}", "Surprise.")
    outcome = real.outcome(task)
    assert outcome.startswith("failed") and "would change other text" in outcome
    assert edits(real) == []


def test_a_dry_run_saves_nothing_and_keeps_the_approval(real):
    [task] = real.approved()
    real.configure(KEEL_DRY_RUN="true")
    assert real.outcome(task).startswith("approved")
    assert edits(real) == []
    real.configure(KEEL_DRY_RUN="false")
    assert real.outcome(task).startswith("verified")
    assert len(edits(real)) == 1


def test_without_credentials_it_waits_with_the_text_to_paste(real):
    real.configure(KEEL_WIKI_USERNAME="", KEEL_WIKI_PASSWORD="")
    [task] = real.approved()
    outcome = real.outcome(task)
    assert outcome.startswith("approved") and outcome.endswith(footnotes(real, task))
    old, new = (line.strip() for line in outcome.splitlines()[-3::2])
    assert old.endswith("opened in 1931.{{cn}}") and new == old.replace("{{cn}}", footnotes(real, task))
    pasted = real.wiki.replace(real.title, "{{cn}}", footnotes(real, task).replace(" |", "|"))
    assert real.outcome(task).startswith("verified")
    assert real.show(task)["actions"][0]["receipt"]["id"] == str(pasted)
    assert len(real.wiki.history(real.title)) == 2


def test_an_undo_is_recorded(real):
    [task] = real.landed()
    real.wiki.undo(real.title, edits(real)[0]["revid"])
    assert real.outcome(task).startswith("reverted")
    assert (real.discover(), real.run(), len(edits(real))) == ([], [], 1)


@pytest.mark.parametrize("claim", ["The bridge opened in 1931.", "It was opened in 1931.", ""])
def test_a_removal_by_hand_is_recorded_even_though_the_source_is_cited_beside_it(real, claim):
    first, second = real.landed(
        "The bridge opened in 1931.{{cn}} The toll ended in 1960.{{cn}}",
        source="The toll ended in 1960, to much relief.\nRecords show that the bridge opened in 1931.",
    )
    assert footnotes(real, first) == footnotes(real, second)
    real.wiki.replace(real.title, "The bridge opened in 1931." + footnotes(real, first), claim)
    real.run()
    assert real.states([first, second]) == ["reverted", "verified"]


def test_it_stays_verified_while_the_citation_stands(real):
    [task] = real.landed()
    ours = footnotes(real, task)
    real.wiki.undo(real.title, real.wiki.replace(real.title, "A ferry", "A submarine"))
    assert real.outcome(task).startswith("verified")
    real.wiki.replace(real.title, "The bridge opened", "It was opened")
    assert real.outcome(task).startswith("verified")
    named = ours.replace("<ref>", '<ref name="h">').replace("}}", " |url-status=live}}")
    real.wiki.edit(real.title, BRIDGE.replace("{{cn}}", "<ref name=h />") + named)
    assert real.outcome(task).startswith("verified")
