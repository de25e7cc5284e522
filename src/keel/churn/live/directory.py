"""Which account another app means by an id, an email address, a domain or a name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from keel.churn.book.records import Account

LEGAL_FORMS = frozenset(
    {"ab", "ag", "bv", "co", "corp", "corporation", "gmbh", "inc", "limited", "llc", "llp", "ltd", "plc", "pty", "sa"}
)
# Two people at one of these need not work for the same company.
PUBLIC_MAIL = re.compile(
    r"(gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|icloud|me|aol|proton|protonmail|gmx|yandex|qq|163"
    r"|fastmail|hey|mail|zoho|web)\.(com?\.)?[a-z]{2,3}"
)


class Clue(IntEnum):
    """Strongest first."""

    EXACT_ID = 0
    ID = 1
    EMAIL = 2
    DOMAIN = 3
    NAME = 4


class Match(NamedTuple):
    accounts: frozenset[str]
    clue: Clue | None

    @property
    def account_id(self) -> str | None:
        """Never a guess between several: that would put one customer's records in another's email."""
        return next(iter(self.accounts)) if len(self.accounts) == 1 else None

    @property
    def problem(self) -> str:
        return f"could be any of {', '.join(sorted(self.accounts)[:5])}" if self.accounts else "matches no account"


class Directory:
    def __init__(self, accounts: Iterable[Account]) -> None:
        self._index: dict[tuple[Clue, str], set[str]] = defaultdict(set)
        for account in accounts:
            for key in _keys(ids_of(account), account.contact_email, [domain_of(account)], account.name):
                self._index[key].add(account.id)

    def match(
        self, *, ids: Iterable[str] = (), email: str | None = None, domains: Iterable[str | None] = (), name: str = ""
    ) -> Match:
        """The strongest clue that fits any account decides. Weaker ones only choose among those that it fits."""
        fits: dict[Clue, set[str]] = defaultdict(set)
        for key in _keys(list(ids), email, domains, name):
            if key in self._index:
                fits[key[0]] |= self._index[key]
        strongest = min(fits, default=None)
        accounts: set[str] = set() if strongest is None else fits[strongest]
        for clue in sorted(fits):
            accounts = accounts & fits[clue] or accounts
        return Match(frozenset(accounts), strongest)


def _keys(ids: list[str], email: str | None, domains: Iterable[str | None], name: str) -> list[tuple[Clue, str]]:
    keys = [
        *((Clue.EXACT_ID, each) for each in ids),
        *((Clue.ID, each.lower()) for each in ids),
        (Clue.EMAIL, (email or "").lower()),
        *((Clue.DOMAIN, _host(each)) for each in domains if each),
        (Clue.NAME, " ".join(name_words(name))),
    ]
    return [key for key in keys if key[1]]


def ids_of(account: Account) -> list[str]:
    return [account.id, *filter(None, [account.stripe_customer_id])]


def domain_of(account: Account) -> str | None:
    return _host(account.domain) if account.domain else company_domain(account.contact_email)


def company_domain(email: str | None) -> str | None:
    domain = (email or "").partition("@")[2].strip().lower()
    return domain if domain and not PUBLIC_MAIL.fullmatch(domain) else None


def name_words(name: str) -> list[str]:
    """`Café Müller, Inc.` is cafe and muller."""
    plain = "".join(each for each in unicodedata.normalize("NFD", name.lower()) if not unicodedata.combining(each))
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain))
    return words[:-1] if len(words) > 1 and words[-1] in LEGAL_FORMS else words


def _host(domain: str) -> str:
    """A domain column often holds a website's address."""
    return re.sub(r"^(https?://)?(www\.)?|/.*", "", domain.strip().lower())
