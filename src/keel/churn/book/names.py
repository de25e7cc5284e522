"""Company names and domains, which every tool spells a little differently."""

import re
import unicodedata

LEGAL_FORMS = frozenset(
    {"co", "corp", "corporation", "inc", "limited", "llc", "llp", "ltd", "plc", "pty"}
    | {"ab", "ag", "bv", "gmbh", "oy", "sa"}
)


def plain_name(name: str) -> str:
    """`Café Müller, Inc.` is cafe-muller-inc."""
    plain = "".join(each for each in unicodedata.normalize("NFD", name.lower()) if not unicodedata.combining(each))
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain)))


def short_name(name: str) -> str:
    """`Café Müller, Inc.` is cafe-muller."""
    rest, _, last = (plain := plain_name(name)).rpartition("-")
    return rest if rest and last in LEGAL_FORMS else plain


def bare_domain(text: str) -> str:
    """A domain column often holds a website's address."""
    return re.sub(r"^(https?://)?(www\.)?|/.*", "", text.strip().lower())
