"""The editor's commands, as real processes."""

CLAIM = "The mill closed in 1958."


def test_from_a_tag_to_pasted_text_with_no_keys_at_all(desk, keel):
    keel.env |= desk.env | {"KEEL_WEB_SEARCH_API_KEY": "", "KEEL_WIKI_OAUTH_TOKEN": ""}
    desk.wiki.edit(desk.title, CLAIM + "{{cn}}")
    [task] = keel.json("discover", "--page", desk.title)
    assert (task["claim"], task["subject"]) == (CLAIM, desk.title)

    checked = keel.json("cite", task["id"][:6], desk.source(CLAIM))
    assert checked["state"] == "gate_pending"
    keel("approve", task["id"], "--reviewer", "Ada")
    footnotes = checked["plan"]["actions"][0]["fields"]["footnotes"]
    assert footnotes in keel("run").stdout

    desk.wiki.edit(desk.title, CLAIM + footnotes)
    assert desk.outcome(task["id"]).startswith("verified")
    assert desk.sandbox.requests("wiki", writes=True) == []


def test_discover_names_a_403(desk, keel):
    desk.sandbox.inject("wiki", "status", status=403, on="any", times=None)
    done = keel("discover", check=False, **desk.env)
    assert done.returncode == 1
    assert "HTTP 403" in done.stderr


def test_with_no_search_each_command_points_to_cite(desk, keel):
    keel.env |= desk.env | {"KEEL_WEB_SEARCH_API_KEY": ""}
    desk.wiki.edit(desk.title, CLAIM + "{{cn}}")
    listed = keel("discover", "--page", desk.title).stdout
    task = listed.split()[0]
    assert f"Next: keel cite {task} URL" in listed and "keel run" not in listed
    for _ in range(2):
        assert f"Next: keel cite {task} URL" in (said := keel("run").stdout) and "Next: keel run" not in said
    assert keel.json("workflow", task, "--watch")["state"] == "discovered"
    assert f"Next: keel cite {task} URL" in keel("cite", task, desk.source("The mill closed in 1959.")).stdout
