from datetime import date

import pytest

from keel.churn.book.records import Account
from keel.churn.diagnosis.findings import Likelihood, TicketVerdict
from keel.churn.play import email_checks
from keel.churn.play.blame import blamed

SSO = TicketVerdict("SUP-101", "SSO login fails", date(2026, 1, 1), Likelihood.LIKELY, 0.9, "", "sign-in", 0.9, 1)
EXPORT = TicketVerdict(
    "SUP-102", "Export causes a drop in columns", date(2026, 2, 1), Likelihood.RULED_OUT, 0, "", "export", 0, 0.6
)
ACME = Account(id="acme", name="Acme Robotics", contact_email="dana@acme.example", domain="acme.example")
BOOK = [
    ACME,
    Account(id="borealis", name="Borealis Health", domain="borealis.example"),
    Account(id="notice", name="Notice"),
    Account(id="42", name="Acme"),
    Account(id="acct-7", name="Acme Labs"),
]


@pytest.mark.parametrize(
    "text",
    [
        "The decline was caused by SUP-102.",
        "Root cause: [ticket:SUP-102]",
        "SUP-102, the export bug, caused the decline.",
        "Usage fell because of the export bug [ticket:SUP-102].",
        "The export bug caused the drop. [ticket:SUP-102]",
        "Users cannot export (sup-102), which led to the drop in seats.",
        "The drop is due to SUP-102, not SUP-101.",
        "The decline was caused by SUP-101 and SUP-102.",
        "SUP-101 is not the cause; SUP-102 is the real culprit.",
        "SUP-101 is ruled out, and SUP-102 caused the decline.",
        "SUP-102 caused the decline, so SUP-101 is ruled out.",
        "“Export causes a drop in columns” is behind the fall in usage.",
        "SUP-102 is why they are leaving.",
    ],
)
def test_blame_is_found(text):
    assert EXPORT in list(blamed(text, [SSO, EXPORT]))


@pytest.mark.parametrize(
    "text",
    [
        "SUP-102 is ruled out as a cause: it was reported after the decline began.",
        "We can rule SUP-102 out as the cause.",
        "SUP-102 cannot have caused the decline.",
        "SUP-102 didn't cause the drop.",
        "SUP-102 is not the root cause.",
        "SUP-102 came too late to explain the decline.",
        "The decline was caused by SUP-101, not SUP-102.",
        "SUP-101 rather than SUP-102 caused the decline.",
        "SUP-101 caused the decline, while SUP-102 came later.",
        "SUP-101 caused the decline and SUP-102 was reported afterwards.",
        "The cause is SUP-101 [ticket:SUP-101]. SUP-102 is also open.",
        "Also open: SUP-102 “Export causes a drop in columns”.",
        "SUP-102 causes exports to time out.",
        "The decline was caused by SUP-1020.",
    ],
)
def test_clearing_a_ticket_is_not_blame(text):
    assert EXPORT not in list(blamed(text, [SSO, EXPORT]))


@pytest.mark.parametrize(
    "link",
    [
        "https://elsewhere.example/reset",
        "https://help.ours.example.elsewhere.example/",
        "https://ours.example@elsewhere.example/",
        "https://elsewhere.example\\@ours.example/",
        "https://notours.example",
        "www.elsewhere.example",
        "elsewhere.example/pay",
        "billing@elsewhere.example",
        "mailto:someone@elsewhere.example",
        "203.0.113.9/pay",
        "http://[broken",
    ],
)
def test_links_off_the_allow_list_are_found(link):
    assert email_checks.foreign_links(f"Please see {link} today.", ["ours.example"], ACME)


@pytest.mark.parametrize(
    "text",
    [
        "Book at https://ours.example/call, or read https://help.ours.example.",
        "Write to support@ours.example.",
        "Your export.csv is fixed, e.g. in version 2.4.1, by 9 a.m. Your data: all safe.",
        "Sign-in for acme.example works again, and I wrote to dana@acme.example.",
    ],
)
def test_allowed_links_and_ordinary_dots_pass(text):
    assert email_checks.foreign_links(text, ["ours.example"], ACME) == []


@pytest.mark.parametrize("name", ["Borealis Health", "BOREALIS HEALTH", "Borealis", "borealis.example", "Acme Labs"])
def test_another_account_is_found(name):
    assert email_checks.other_accounts(f"As with {name}, we are sorry.", ACME, BOOK)


def test_own_name_and_ordinary_words_are_not_other_accounts():
    assert email_checks.other_accounts("Hello Acme Robotics, we notice that 42 seats are idle.", ACME, BOOK) == []


@pytest.mark.parametrize("key", ["[ticket:SUP-101]", "(usage:acme)", "[SUP-101]", "[ticket:a, invoice:b]"])
def test_citation_keys_are_found_in_any_brackets(key):
    assert email_checks.citation_keys(f"We saw it {key}.")
