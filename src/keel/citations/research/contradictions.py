"""Ways in which a sentence can share a fact's words and still say something else."""

import re

from keel.citations.research import english
from keel.citations.research.claim import Claim, Fact
from keel.citations.research.text import Sentence, term, terms

OPPOSITES = [frozenset(map(term, group)) for group in english.OPPOSITES]
DENIAL = re.compile(rf"\b(?:{'|'.join(english.DENIALS)})\b|\?$", re.IGNORECASE)
NOT_A_NEGATION = re.compile(
    r"\bnot (?:only|just)\b|(?:\bnot|n['’]t)\b(?=.{0,60}\buntil\b)|\bno\.? ?(?=\d)", re.IGNORECASE
)
UNREALISED = re.compile(r"\b(?:failed|refused|planned|expected|scheduled|supposed|due|meant|intended) to\b")
PAUSE = re.compile(r"[,;:()]\s|\s(?:but|and|because|although|when)\s")
# How many terms a `not` governs.
NEGATION_REACH = 3


def contradiction(claim: Claim, fact: Fact, sentence: Sentence) -> str | None:
    stated = fact.vocabulary | set(terms(fact.label))
    ours, theirs = _negated(str(fact)), _negated(sentence.text)
    if (theirs & stated and not ours) or (ours & sentence.vocabulary and not theirs):
        return "It says the opposite"
    if DENIAL.search(sentence.text) and not DENIAL.search(str(fact)):
        return "It disputes or questions the claim"
    for group in OPPOSITES:
        if group & stated and not group & stated & sentence.vocabulary and group & sentence.vocabulary:
            return "It says something different"
    if _other_actor(claim, fact, sentence):
        return "It says this of something else"
    return None


def _negated(text: str) -> set[str]:
    negated = set()
    for clause in PAUSE.split(UNREALISED.sub("not", NOT_A_NEGATION.sub("", text))):
        found = terms(clause)
        for at, value in enumerate(found):
            if value == "not":
                negated.update(found[at + 1 : at + 1 + NEGATION_REACH])
    return negated


def _other_actor(claim: Claim, fact: Fact, sentence: Sentence) -> bool:
    """`The museum opened` is not `The bridge opened`, nor is `Jones designed` `Smith designed`."""
    if fact.label or len(fact.terms) < 2 or len(sentence.terms) < 2:
        return False
    (actor, verb), (other, their_verb) = fact.terms[:2], sentence.terms[:2]
    return verb == their_verb and actor not in sentence.vocabulary and other not in claim.subject | fact.vocabulary
