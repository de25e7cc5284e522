"""Finding sentences that blame a ticket for the decline. Saying why it is ruled out is not blame."""

import re
from collections.abc import Iterator, Sequence

from keel.churn.diagnosis.findings import TicketVerdict
from keel.churn.play.evidence import key
from keel.churn.play.wording import inline

# Shorter titles, such as "Export", are ordinary words too.
SHORTEST_TITLE = 12
MENTION = re.compile(r"<ticket(\d+)>")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?!<ticket\d+>(?:\s*$|\s+[A-Z]))|\n")
CLAUSE_END = re.compile(
    r";|,? (?:but|while|whereas|although|though)\b|, (?:and|so)\b"
    r"| and (?=<ticket\d+>(?: <ticket\d+>)* (?:was|is|came|has|arrived|postdates)\b)"
)
SET_ASIDE = re.compile(r"\b(?:not|rather than|instead of|unlike)(?: by)?(?: \W?<ticket\d+>\W?)+")
ABOUT_THE_DECLINE = re.compile(
    r"declin|\bdrop|\bfall|\bfell|churn|usage|seats|slide|\bloss|\blost|\brisk|\bleav|\bcause\b|culprit|blame"
    r"|(?:caused|explains|drove|triggered) (?:it|this)\b",
    re.IGNORECASE,
)
CAUSAL = re.compile(
    r"\b(?:caus(?:e[ds]?|ing)|culprit|blamed?|drove|driv(?:en by|er|es|ing)|le(?:d|ads|ading) to|responsible for"
    r"|explain(?:s|ed|ing)?|trigger(?:s|ed)?|due to|because of|result(?:s|ed)? (?:of|from|in)|stem(?:s|med)? from"
    r"|behind the|is why|reason (?:for|why)|attribut\w+ to|accounts for|trace[sd]? (?:back )?to)\b",
    re.IGNORECASE,
)
DENIAL_BEFORE = re.compile(
    r"(?:\b(?:not|never|cannot|nor|unlikely|no)|n['’]t)"
    r"(?: (?:be|been|have|to|the|a|its|what|root|likely|possibly|plausible|really|itself|therefore))* $"
    r"|\b(?:neither|none|nothing|no ticket|no open ticket|too late|too early|too old)\b",
    re.IGNORECASE,
)
CLEARED = re.compile(r"\brule[sd]?[ _-](?:\S+ ){0,3}out\b|\bunrelated\b|\bexcluded\b", re.IGNORECASE)


def blamed(text: str, tickets: Sequence[TicketVerdict]) -> Iterator[TicketVerdict]:
    """The tickets that the text gives as a cause: for each causal phrase, the ones mentioned nearest to it."""
    for sentence in SENTENCE_END.split(_mark_mentions(text, tickets)):
        if not ABOUT_THE_DECLINE.search(sentence):
            continue
        for clause in CLAUSE_END.split(SET_ASIDE.sub("", sentence)):
            if not CLEARED.search(clause):
                yield from (tickets[number] for number in _blamed_in(clause))


def mentions(text: str, ticket: TicketVerdict) -> bool:
    return MENTION.search(_mark_mentions(text, [ticket])) is not None


def _blamed_in(clause: str) -> Iterator[int]:
    groups = list(re.finditer(r"<ticket\d+>(?:(?:,| and| or|, and)? <ticket\d+>)*", clause))
    for phrase in CAUSAL.finditer(clause) if groups else ():
        if DENIAL_BEFORE.search(clause[: phrase.start()]):
            continue
        distances = [max(group.start() - phrase.end(), phrase.start() - group.end()) for group in groups]
        nearest = groups[distances.index(min(distances))]
        yield from map(int, MENTION.findall(nearest.group()))


def _mark_mentions(text: str, tickets: Sequence[TicketVerdict]) -> str:
    """Replace each ticket's key, id and title with a marker, so that a title's own words are not read as prose."""
    names = [(name, number) for number, ticket in enumerate(tickets) for name in _names(ticket)]
    for name, number in sorted(names, key=lambda pair: -len(pair[0])):
        text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", f"<ticket{number}>", text, flags=re.IGNORECASE)
    return text


def _names(ticket: TicketVerdict) -> Iterator[str]:
    yield f"[{key('ticket', ticket.id)}]"
    # A bare number is more often a count of seats.
    yield from (f"ticket {ticket.id}", f"#{ticket.id}") if ticket.id.isdigit() else (ticket.id,)
    if len(ticket.title) >= SHORTEST_TITLE:
        yield inline(ticket.title)
