"""Linear's issues as the book's tickets: one for each account that an issue concerns."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime

from keel.apps.linear.reads import Clues, Issue, IssueReader, Label
from keel.apps.reading import BRIEF, PATIENT
from keel.churn.book.live import save_live
from keel.churn.book.names import short_name
from keel.churn.book.records import ESCALATION, Account, Ticket, words
from keel.churn.book.store import all_accounts
from keel.churn.live.directory import Directory, Match, RecentDirectory, domain_of, ids_of
from keel.churn.live.results import Remark, SourceRead
from keel.churn.settings import TicketSettings
from keel.runtime.context import Context

NOUNS = ("customer", "account", "client")
PREFIXES = tuple(noun + separator for noun in NOUNS for separator in (": ", ":", "/"))
PREFIX = re.compile(f"^({'|'.join(PREFIXES)})", re.IGNORECASE)


class LinearSource:
    name = "linear"

    def read_book(self, context: Context, tick: Callable[[], None]) -> SourceRead:
        read_at, reader = context.clock.now(), IssueReader(context, PATIENT)
        linker = Linker(context, Directory(all_accounts(context)), read_at)
        labels = [label.id for label in reader.labels() if linker.is_for_a_customer(label)]
        tickets: list[Ticket] = []
        for issue in reader.for_everyone(labels):
            tickets += linker.tickets(issue)
            tick()
        save_live(context, self.name, tickets=tickets)
        return SourceRead(self.name, read_at, _counts(tickets), tuple(linker.unmatched.values()))

    def read_account(self, context: Context, account: Account) -> SourceRead:
        read_at = context.clock.now()
        issues = IssueReader(context, BRIEF).for_customer(_clues(account))
        tickets = []
        if issues:
            linker = Linker(context, context.use(RecentDirectory).around(account), read_at)
            tickets = [each for issue in issues for each in linker.tickets(issue) if each.account_id == account.id]
        save_live(context, self.name, tickets=tickets, only=account.id)
        return SourceRead(self.name, read_at, _counts(tickets))


class Linker:
    """Works out whose tickets an issue stands for, and remembers the customers and labels that it could not place."""

    def __init__(self, context: Context, directory: Directory, read_at: datetime) -> None:
        self._directory = directory
        self._read_at = read_at
        self._escalating = set(map(words, context.config.read(TicketSettings).escalation_labels.split(","))) - {""}
        self.unmatched: dict[str, Remark] = {}

    def is_for_a_customer(self, label: Label) -> bool:
        is_marked = PREFIX.match(label.name) or words(label.group or "").removesuffix("s") in NOUNS
        return bool(is_marked or self._match(label).accounts)

    def tickets(self, issue: Issue) -> Iterator[Ticket]:
        labels = self._labels(issue)
        for account_id, reported_on in self._reports(issue).items():
            yield Ticket(
                id=issue.identifier,
                account_id=account_id,
                created_at=reported_on,
                title=issue.title,
                description=issue.description,
                labels=labels,
                status="open" if issue.is_open else "closed",
                closed_at=issue.closed_on,
                url=issue.url,
                read_at=self._read_at,
            )

    def _reports(self, issue: Issue) -> dict[str, date]:
        """When each account first reported it: an old issue may be new to this customer."""
        reports: dict[str, date] = {}
        for need in sorted(issue.needs, key=lambda need: need.made_on):
            match = self._directory.match(ids=need.external_ids, domains=need.domains, name=need.name)
            if match.account_id:
                reports.setdefault(match.account_id, need.made_on)
            else:
                self.unmatched[need.customer_id] = Remark(need.customer_id, need.name, match.problem, need.url)
        for label in filter(self.is_for_a_customer, issue.labels):
            match = self._match(label)
            if match.account_id:
                reports.setdefault(match.account_id, issue.created_on)
            else:
                self.unmatched[label.id] = Remark(label.id, f"label {label.name}", match.problem, issue.url)
        return reports

    def _match(self, label: Label) -> Match:
        text = PREFIX.sub("", label.name)
        return self._directory.match(ids=[text], domains=[text], name=text)

    def _labels(self, issue: Issue) -> tuple[str, ...]:
        """Without those that name an account, which would show one customer's name in another's evidence."""
        labels = [
            f"{label.group}/{label.name}" if label.group else label.name
            for label in issue.labels
            if not self.is_for_a_customer(label)
        ]
        every_name = [words(name) for name in (issue.state, *(label.name for label in issue.labels))]
        is_escalated = any(name in self._escalating or ESCALATION.search(name) for name in every_name)
        if is_escalated and not any(ESCALATION.search(words(label)) for label in labels):
            labels.append("escalation")
        return tuple(labels)


def _clues(account: Account) -> Clues:
    """Enough to find everything that `Linker` would give this account."""
    ids, domain = ids_of(account), domain_of(account)
    labels = [prefix + key for key in (*ids, domain) if key for prefix in ("", *PREFIXES)]
    return Clues(ids, domain, max(short_name(account.name).split("-"), key=len) or None, labels)


def _counts(tickets: list[Ticket]) -> dict[str, int]:
    return {"tickets": len(tickets), "open escalations": sum(each.is_open and each.is_escalation for each in tickets)}
