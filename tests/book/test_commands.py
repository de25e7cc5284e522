from datetime import UTC, datetime, timedelta

from keel.churn.sample import sample_book

NAME = "[bold]Acme\x1b[2J"


def test_import_then_read_the_book(keel, tmp_path):
    today = datetime.now(UTC).date()
    sample_book(today).write(tmp_path / "exports")
    assert keel.json("import", "exports")["accounts"] == 9
    (tmp_path / "accounts.csv").write_text(f"Ref,name,churned_at\nacme,{NAME},\ngone,Gone,{today - timedelta(3)}\n")
    assert "Imported 2 accounts" in keel("import", "accounts.csv", "--map", "account_id=Ref").stdout

    top = keel.json("accounts")[0]
    assert (top["id"], top["name"], top["mrr"], top["diagnosis"]["cause"]) == ("acme", NAME, 6800, "SUP-101")
    assert top["diagnosis"]["tickets"][0].keys() >= {"id", "verdict", "confidence", "reason"}
    for screen in (keel("accounts").stdout, keel("accounts", "acme").stdout):
        assert "[bold]Acme" in screen
        assert "\x1b" not in screen
        assert max(map(len, screen.splitlines())) <= 80
    causes = keel("causes").stdout
    assert ("Sign-in faults" in causes, "Borealis Health" in causes) == (True, True)
    assert "Missed: gone" in keel("backtest").stdout


def test_what_every_account_lacks_is_said_once(keel, tmp_path):
    (tmp_path / "accounts.csv").write_text("account_id,mrr\na,1\nb,\n")
    keel("import", ".")
    screen = keel("accounts").stdout
    assert (screen.count("invoices"), screen.count("Missing: mrr"), "No warning signs" in screen) == (1, 1, False)


def test_a_bad_file_fails_with_its_row_and_leaves_the_book_empty(keel, tmp_path):
    (tmp_path / "accounts.csv").write_text("account_id,mrr\na,1\nb,lots\n")
    refused = keel("import", ".", "--json", check=False)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "accounts.csv, row 3" in refused.stderr
    assert keel.json("accounts") == []
