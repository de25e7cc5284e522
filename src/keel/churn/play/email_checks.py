"""What a customer email may never carry: citation keys, another account's details, or a link to somewhere else."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urlsplit

from keel.churn.book.records import Account
from keel.churn.play.evidence import KEY, cited_keys

URL = re.compile(r"\b(?:[a-z][a-z0-9+.-]{0,20}://|(?:mailto|javascript|data|tel):(?=\S))[^\s<>\"]*", re.IGNORECASE)
# Mail clients make links of bare host names too.
BARE_HOST = re.compile(r"(?<![\w.-])(?:(?:[^\W_][\w-]*\.)+([^\W\d_]{2,}|xn--[\w-]+)\b|\d{1,3}(?:\.\d{1,3}){3})")
FILE_ENDINGS = frozenset({"csv", "xlsx", "xls", "pdf", "json", "xml", "txt", "docx", "png", "jpg", "js", "html", "log"})
PLACEHOLDER = re.compile(r"\[(?:your|insert|customer|contact|first|company|name|link|date)\b[^\]]*\]|\{\{.*?\}\}", re.I)
SHORTEST_NAME = 3


def citation_keys(text: str) -> list[str]:
    return list(dict.fromkeys([*KEY.findall(text), *cited_keys(text)]))


def placeholders(text: str) -> list[str]:
    return PLACEHOLDER.findall(text)


def foreign_links(text: str, allowed_hosts: Sequence[str], account: Account) -> list[str]:
    """Links and addresses whose host is not on the allow-list."""

    def allowed(host: str) -> bool:
        return any(host.casefold() == each or host.casefold().endswith(f".{each}") for each in allowed_hosts)

    links = [url.rstrip(".,;:!?)") for url in URL.findall(text)]
    foreign = [url for url in links if not allowed(_host(url))]
    own = {name.casefold() for name in (account.domain, *account.name.split(), account.owner) if name}
    rest = URL.sub(" ", text)
    for address in filter(None, (account.contact_email, account.owner)):
        rest = re.sub(rf"(?<![\w.-]){re.escape(address)}(?![\w-]|\.\w)", " ", rest)
    for match in BARE_HOST.finditer(rest):
        host = match.group()
        if (match.group(1) or "").casefold() not in FILE_ENDINGS and host.casefold() not in own and not allowed(host):
            foreign.append(host)
    return foreign


def other_accounts(text: str, account: Account, book: Iterable[Account], records: Iterable[str] = ()) -> list[str]:
    """Other accounts' names, ids and addresses, and any of their `records`, that appear in the text."""
    own = " ".join(filter(None, (account.id, account.name, account.contact_email, account.domain, account.owner)))
    names = [name for other in book if other.id != account.id for name in _identifiers(other)]
    return [
        name
        for name in dict.fromkeys([*names, *records])
        if len(name) >= SHORTEST_NAME and _appears(name, text) and not _appears(name, own)
    ]


def _identifiers(account: Account) -> Iterator[str]:
    yield from filter(None, (account.name, account.contact_email, account.domain, account.stripe_customer_id))
    if not account.id.isdigit():
        # An id that is one word is usually the company's short name.
        yield account.id.capitalize() if account.id.isalpha() else account.id


def _appears(name: str, text: str) -> bool:
    if name.casefold() not in text.casefold():
        return False
    # A company called Notice or Harbor is told from the ordinary word only by its capital.
    flags = re.NOFLAG if name.isalpha() else re.IGNORECASE
    wanted = name[0].upper() + name[1:]
    return re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", text, flags) is not None


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    # Browsers read a backslash as a slash, and so would disagree about the host.
    return (parts.hostname or "") if parts.scheme in ("http", "https") and "\\" not in parts.netloc else ""
