import random

import pytest

from benchmarks import diagnosis as benchmark
from keel.churn.book.records import Ticket
from keel.churn.diagnosis.classes import Classifier
from keel.churn.diagnosis.verdicts import alignment
from keel.runtime.errors import KeelError

EXAMPLE = [312, 305, 318, 297, 241, 186, 142, 119]
EXAMPLE_TICKETS = [("a", 38, "SSO login fails"), ("a", 5, "CSV export is missing a column")]
STEADY = [200, 203, 198, 201, 199, 202, 197, 200, 204, 199]
CLIFF = [*STEADY, 120, 118, 122, 119, 121, 120]


def verdicts(snapshot):
    return {ticket.id: ticket.verdict for ticket in snapshot.diagnosis.tickets}


def wobbling(seed, shape, size=200):
    rng = random.Random(seed)
    return [round(size * share * rng.gauss(1, 0.025)) for share in shape]


def test_walk_back_gives_the_worked_example(book):
    book.configure(KEEL_ONSET_RULE="walk-back")
    book.load_seats(EXAMPLE_TICKETS, a=EXAMPLE)
    diagnosis = book["a"].diagnosis
    assert (diagnosis.onset, diagnosis.cause.id, diagnosis.cause.confidence) == (book.ago(35), "T1", 0.93)
    assert verdicts(book["a"]) == {"T1": "likely", "T2": "ruled_out"}


def test_the_default_rule_keeps_its_verdicts_and_shows_its_doubt(book):
    book.load_seats(EXAMPLE_TICKETS, a=EXAMPLE)
    diagnosis = book["a"].diagnosis
    assert verdicts(book["a"]) == {"T1": "likely", "T2": "ruled_out"}
    assert (diagnosis.decline.earliest, diagnosis.decline.latest) == (book.ago(35), book.ago(28))
    assert (diagnosis.onset, diagnosis.cause.confidence) == (book.ago(35), 0.93)
    assert str(book.ago(35)) in diagnosis.summary


@pytest.mark.parametrize(
    ("age", "title", "verdict", "confidence"),
    [
        (45, "Outage", "likely", 0.93),
        (42, "Search is slow", "likely", 0.7),
        (42, "Typo in the footer", "possible", 0.5),
        (63, "Outage", "possible", 0.5),
        (120, "Outage", "possible", 0.03),
        (41, "Outage", "possible", 0.5),
        (34, "Outage", "ruled_out", 0),
    ],
)
def test_with_a_clear_onset_confidence_is_alignment_times_severity(book, age, title, verdict, confidence):
    book.load_seats([("a", age, title)], a=CLIFF)
    (ticket,) = book["a"].diagnosis.tickets
    assert (book["a"].diagnosis.onset, ticket.verdict, ticket.confidence) == (book.ago(42), verdict, confidence)


def test_the_worked_example_is_the_same_among_other_accounts(book):
    book.load_sample()
    diagnosis = book["acme"].diagnosis
    assert (diagnosis.onset, diagnosis.cause.confidence) == (book.ago(35), 0.93)


def test_alignment_only_decays_with_age():
    fits = [alignment(lead) for lead in range(400)]
    assert fits == sorted(fits, reverse=True)


@pytest.mark.parametrize(
    ("seats", "outcome"),
    [
        (CLIFF, "no_tickets"),
        ([*STEADY, 180, 160, 140, 141, 139, 140, 142], "no_tickets"),
        ([*STEADY, 0, 0, 0], "no_tickets"),
        ([*range(100, 200, 5), 130, 131, 129], "no_tickets"),
        ([count for seats in EXAMPLE for count in (None, None, None, seats)], "no_tickets"),
        ([*STEADY, 140, 138, 141, 200, 202], "no_decline"),
        ([*STEADY, *[120] * 12, 199, 201], "no_decline"),
        ([*STEADY, 400, 201, 199, 200], "no_decline"),
        ([*STEADY, 196, 194, 192, 191], "no_decline"),
        ([9, 7, 10, 8, 11, 9, 7, 10, 9, 8, 7], "no_decline"),
        ([100] * 12, "no_decline"),
        ([100, 50], "no_data"),
    ],
)
def test_shapes(book, seats, outcome):
    book.load_seats(a=seats)
    assert book["a"].diagnosis.outcome == outcome


def test_one_terrible_week_is_no_trend_but_is_not_called_healthy(book):
    book.load_seats(a=[*STEADY, 20], idle=[0] * 6)
    assert book["a"].diagnosis.decline is None
    assert book["a"].risk.at_risk
    assert book["idle"].risk.at_risk


def test_a_holiday_in_a_book_of_five_is_announced_and_hides_no_decline(book):
    holiday = [1] * 14 + [0.8, 0.55]
    falling = [share * (0.6 if week > 9 else 1) for week, share in enumerate(holiday)]
    book.load_seats(**{f"a{n}": wobbling(n, holiday) for n in range(4)}, falling=wobbling(9, falling))
    assert [one["id"] for one in book.listed(at_risk=True)] == ["falling"]
    assert book["falling"].diagnosis.onset == book.ago(42)
    dip = book["a0"].diagnosis.shared_dip
    assert (dip.start, dip.ongoing, dip.discounted) == (book.ago(7), True, True)
    assert "beyond the dip that the whole book shares" in book["a0"].diagnosis.summary


def test_three_declines_in_five_are_no_holiday(book):
    shapes = [[1] * 12 + [0.6 if n < 3 else 1] * 3 for n in range(5)]
    book.load_seats(**{f"a{n}": wobbling(n, shape) for n, shape in enumerate(shapes)})
    assert {one["id"] for one in book.listed(at_risk=True)} == {"a0", "a1", "a2"}


def test_a_lasting_company_wide_fall_is_announced_and_counted(book):
    book.load_seats(**{f"a{n}": EXAMPLE for n in range(40)})
    assert len(book.listed(at_risk=True)) == 40
    assert not book["a0"].diagnosis.shared_dip.discounted


@pytest.mark.parametrize("holiday_now", [False, True])
def test_a_synthetic_book_meets_the_targets_that_walk_back_misses(holiday_now):
    scores = benchmark.measure("standard", 1000, 11, holiday_now)
    assert benchmark.misses(scores["likelihood"]) == []
    assert len(benchmark.misses(scores["walk-back"])) == 5


def classify(title, labels=(), description=""):
    ticket = Ticket(id="1", account_id="a", created_at=None, title=title, labels=labels, description=description)
    return Classifier().classify(ticket).name


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Outage banner sits behind the menu", "cosmetic"),
        ("Could you support dark charts?", "request"),
        ("504 on saving", "outage"),
        ("Gibberish on every screen", "outage"),
        ("The menu sits at an angle", "cosmetic"),
        ("The menu button fails", "malfunction"),
        ("Download icon is misaligned", "cosmetic"),
        ("Typo on the login page", "cosmetic"),
        ("Author field is read-only", "other"),
        ("Markdown catalog in settings", "other"),
        ("Users can't log in", "sign_in"),
        ("Login page shows the time in UTC", "other"),
        ("Login page will not accept anything", "sign_in"),
        ("Our tenant has been deactivated", "sign_in"),
        ("User guide link expired", "malfunction"),
        ("App stuck on the logo screen", "outage"),
        ("Editor locks up on paste", "performance"),
        ("2FA codes refused", "sign_in"),
        ("The app is down", "outage"),
        ("App crashes in dark mode", "outage"),
        ("Uploads fail for all users", "outage"),
        ("Not an outage, but search is slow", "performance"),
        ("Login takes 40 seconds", "performance"),
        ("Export crashes", "integration"),
        ("Our projects have disappeared", "data_loss"),
        ("Filter is broken", "malfunction"),
        ("How do I set up SSO?", "request"),
    ],
)
def test_a_title_is_classed_by_meaning(title, expected):
    assert classify(title) == expected


def test_labels_count_and_a_description_helps_a_vague_title():
    assert classify("Help!", labels=("bug", "SSO")) == "sign_in"
    assert classify("Login page is odd", labels=("Cosmetic",)) == "cosmetic"
    assert classify("Help!", description="Every report times out.") == "performance"


def test_users_can_add_and_change_classes(book, tmp_path):
    classes = tmp_path / "classes.toml"
    classes.write_text('[payroll]\nseverity = 0.9\nphrases = ["pay run"]\n[cosmetic]\nseverity = 0.1\n')
    book.configure(KEEL_FAULT_CLASSES_FILE=str(classes))
    book.load_seats([("a", 42, "Pay runs are slow"), ("a", 42, "Typo")], a=CLIFF)
    assert [(t.fault_class, t.confidence) for t in book["a"].diagnosis.tickets] == [("payroll", 0.9), ("cosmetic", 0.1)]
    classes.write_text("[payroll]\nseverity = 9\n")
    with pytest.raises(KeelError, match=r"payroll\.severity"):
        book.listed()
