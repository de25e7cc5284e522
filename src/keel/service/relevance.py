"""Which of a task's records bear on a question, by the words that they share."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from keel.service.task_records import Record

LONG_RECORD = 400
RELATED_WORTH = 0.8
# Spans repeat the names of steps and apps, and add nothing to them but time and errors.
SPAN_WORTH = 0.3
STORY = ("State", "Verdict", "Refusal", "Failure", "Unknown", "Decision", "Write")
FILLER = """a about actually add after again all already also am an and any anybody anyone anything are as at be because
been before being but by can could did do does doing done end ever exactly explain for from get give go going gone got
had happen has have he her here him his how i if in instead into is it its just keel know let make made many me mean
much my need next no nobody not nothing now of on one only or our out please really s say see she should show so some
someone something status still summarise summarize summary t task tell than that the their them then there these they
this those to today up us use want was we went were what when where which who whose why will with would yesterday yet
you your aren couldn didn doesn don hasn haven isn wasn weren won"""
TIME = "slow long time take took second duration fast span trace"
# A person's word, and the words that the records use for the same thing.
RELATED = (
    TIME,
    "reject refuse refusal denied unsupported unreliable unreadable circular user_generated untitled block ruled_out",
    "source candidate citation cite reference",
    "choose chose chosen pick select cited",
    "trust reliable reliability",
    "email mail resend",
    "approve approval decision decide reviewer gate signed",
    "fail failure error wrong broke unknown",
    "wait held hold defer stuck pending",
    "cost token model price spend spent",
    "rule policy verdict",
    "cause blame likely diagnosis",
    "usage seats",
    "drop decline fall fell down churn leave",
    "send sent write wrote written",
    "issue ticket",
    "link url",
    "verify verification receipt confirm",
    "twice duplicate replay skip",
    "abandon stop drop",
)


@dataclass(frozen=True)
class Ranking:
    scores: dict[Record, float]
    """Every record, best first."""
    absent: list[str]
    """The question's words that no record has."""
    is_mostly_absent: bool = False
    is_story: bool = False
    """Nothing in particular was asked, so the records that score are the task's history, in order."""


def rank(records: Sequence[Record], question: str, title: str) -> Ranking:
    filler, named = _stems(FILLER), _stems(title)
    words = [word for word in _words(question) if _stem(word) not in filler]
    # Naming the task does not say what is asked about it.
    words = [word for word in words if _stem(word) not in named or _alike(word) != {_stem(word)}]
    if not words:
        # "What happened?" has no word to look for.
        return Ranking(_best_first({each: float(each.text.startswith(STORY)) for each in records}), [], is_story=True)
    held = {record: _stems(record.text) for record in records}
    scores, absent = dict.fromkeys(records, 0.0), []
    for word in words:
        alike = _alike(word)
        having = [record for record, stems in held.items() if stems & alike]
        for record in having:
            closeness = 1 if _stem(word) in held[record] else RELATED_WORTH
            rarity = math.log(1 + len(records) / len(having))
            # A long record has many words by chance.
            scores[record] += closeness * rarity / (1 + len(record.text) // LONG_RECORD / 4)
        if not having:
            absent.append(word)
    if _stems(TIME).isdisjoint(map(_stem, words)):
        scores |= {each: score * SPAN_WORTH for each, score in scores.items() if each.id.startswith("span:")}
    return Ranking(_best_first(scores), absent, 2 * len(absent) > len(words))


def _best_first(scores: dict[Record, float]) -> dict[Record, float]:
    return dict(sorted(scores.items(), key=lambda scored: (-scored[1], -scored[0].seconds)))


def _alike(word: str) -> set[str]:
    groups = (set(map(_stem, group.split())) for group in RELATED)
    return {_stem(word)}.union(*(group for group in groups if _stem(word) in group))


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\w+", text.casefold())))


def _stems(text: str) -> set[str]:
    """With each part of a name such as OPEN_ESCALATION, as well as the whole."""
    return {_stem(word) for word in _words(f"{text} {text.replace('_', ' ')}")}


def _stem(word: str) -> str:
    root = re.sub(r"(?<=\w{3})(ions?|ing|ied|ies|ed|es|e|s|y)$", "", word)
    return re.sub(r"([^\W\d])\1$", r"\1", root)
