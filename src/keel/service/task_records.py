"""Everything that is kept about a task, as short citable texts, and which of them bear on a question."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from keel.runtime import ledger, views
from keel.runtime.context import Context
from keel.runtime.store.tables import steps
from keel.runtime.tracing.records import SpanRecord
from keel.runtime.views import Json
from keel.service import traces

LONGEST_RECORD = 2000
LONG_RECORD = 400
RELATED_WORTH = 0.8
STORY = ("State", "Verdict", "Refusal", "Failure")
# Long identifiers that tell a reader nothing.
NOISE = frozenset({"key", "hash", "plan_hash", "replaces", "notice"})
FILLER = """a about an and any are as at be been by can could did do does for from get got had happen happened has have
how i in is it its keel me my no not of on or s so t task tell than that the their them then there these they this those
to was we were what when where which who why will with would you didn wasn weren isn"""
# A person's word, and the words that the records use for the same thing.
RELATED = (
    "reject refuse refusal denied unsupported unreliable unreadable circular user_generated untitled block ruled_out",
    "source candidate citation cite",
    "email mail resend",
    "approve approval decision reviewer gate signed",
    "fail failure error wrong broke unknown",
    "wait held hold defer deferred stuck pending",
    "slow long time take took second duration",
    "cost token usage model price",
    "rule policy verdict",
    "cause blame likely explain diagnosis",
    "send sent write written",
    "verify verified verification receipt",
    "twice duplicate replay skip",
    "abandon stop dropped",
)


@dataclass(frozen=True)
class Record:
    id: str
    text: str
    at: str | None = None
    seconds: float = 0


def records_of(context: Context, task_id: str, spans: Iterable[SpanRecord]) -> list[Record]:
    task = views.detail(context, task_id)
    found = [
        _record("task", f"{task['title']}: {task['state']}", _picked(task, "reason", "workflow", "planner")),
        *_steps(context, task),
        *_plan(task),
        *(_event(event) for event in ledger.read(context, task_id=task_id)),
        *map(_span, spans),
    ]
    redact = context.config.redact
    return [Record(each.id, redact(each.text)[:LONGEST_RECORD], each.at, each.seconds) for each in found]


def rank(records: Sequence[Record], question: str) -> tuple[dict[Record, float], list[str]]:
    """Each record's bearing on the question, best first, and the question's words that no record has."""
    words = [word for word in _words(question) if word not in FILLER.split()]
    if not words:
        # "What happened?" has no word to look for.
        return _best_first({each: float(each.id == "task" or each.text.startswith(STORY)) for each in records}), []
    held = {record: _stems(record.text) for record in records}
    groups = [set(map(_stem, group.split())) for group in RELATED]
    scores, absent = dict.fromkeys(records, 0.0), []
    for word in words:
        alike = {_stem(word)}.union(*(group for group in groups if _stem(word) in group))
        having = [record for record, stems in held.items() if stems & alike]
        for record in having:
            closeness = 1 if _stem(word) in held[record] else RELATED_WORTH
            rarity = math.log(1 + len(records) / len(having))
            # A long record has many words by chance.
            scores[record] += closeness * rarity / (1 + len(record.text) // LONG_RECORD / 4)
        if not having:
            absent.append(word)
    return _best_first(scores), absent


def _best_first(scores: dict[Record, float]) -> dict[Record, float]:
    return dict(sorted(scores.items(), key=lambda scored: (-scored[1], -scored[0].seconds)))


def _steps(context: Context, task: Json) -> Iterator[Record]:
    with context.db.read() as connection:
        rows = connection.execute(sa.select(steps.c.name, steps.c.output).where(steps.c.task_id == task["id"]))
        outputs = {row.name: row.output for row in rows}
    seen: set[str] = set()
    for step in task["steps"]:
        name, fields = f"step:{step['name']}", _picked(step, "detail", "attempt", "counters", "shown")
        yield _record(name, f"Step {step['title']}: {step['state']}", fields, step["started_at"])
        # A step hands its findings on to the next, so most of them come more than once.
        for field, number, item in _listed(outputs[step["name"]]):
            record = _record(f"{name}:{field}:{number}", field.removesuffix("s").capitalize(), item)
            if record.text not in seen:
                seen.add(record.text)
                yield record


def _listed(output: Any) -> Iterator[tuple[str, int, Json]]:
    """The rows of each list in a step's output, other than those that the plan and the ledger also hold."""
    for field, value in output.items() if isinstance(output, dict) else ():
        if isinstance(value, dict):
            yield from _listed(value) if field != "details" else ()
        elif isinstance(value, list) and field not in ("actions", "evidence", "briefing", "reads", "usage"):
            yield from ((field, number, item) for number, item in enumerate(value, 1) if isinstance(item, dict))


def _plan(task: Json) -> Iterator[Record]:
    if not (plan := task["plan"]):
        return
    yield _record("plan", f"Plan by {plan['planner']}: {plan['rationale']}", {})
    for item in plan["evidence"]:
        yield _record(f"evidence:{item['key']}", f"Evidence: {item['summary']}", _picked(item, "source", "url"))
    for number, note in enumerate(plan["briefing"], 1):
        yield _record(f"briefing:{number}", f"{note['label']}: {note['text']}", _picked(note, "url"))
    for entry, planned in zip(task["actions"], plan["actions"], strict=True):
        wording = {name: value for name, value in planned["fields"].items() if isinstance(value, str)}
        title = f"{entry['title']}: {entry['status']}"
        yield _record(f"action:{entry['position'] + 1}", title, _picked(entry, "reason") | wording)


def _event(event: Json) -> Record:
    data = {name: value for name, value in event["data"].items() if str(value) not in event["summary"]}
    actor = "" if event["actor"] == ledger.KEEL else f" by {event['actor']}"
    return _record(
        f"event:{event['id']}", f"{event['kind'].capitalize()}{actor}: {event['summary']}", data, event["at"]
    )


def _span(span: SpanRecord) -> Record:
    seconds, fields = traces.seconds(span), {"error": span["error"], **span["attributes"]}
    text = _record("", f"Span {span['name']} took {seconds:.3f} seconds", fields).text
    return Record(f"span:{span['span_id']}", text, traces.started(span), seconds)


def _record(identity: str, headline: str, fields: Json, at: str | None = None) -> Record:
    details = _flat(fields)
    return Record(identity, " ".join(f"{headline} ({details})".removesuffix(" ()").split()), at)


def _picked(source: Json, *names: str) -> Json:
    return {name: source[name] for name in names}


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        parts = ((name, _flat(item)) for name, item in value.items() if name not in NOISE)
        return "; ".join(f"{name}: {text}" for name, text in parts if text)
    if isinstance(value, list):
        return ", ".join(map(_flat, value))
    return "" if value is None else str(value)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\w+", text.casefold())))


def _stems(text: str) -> set[str]:
    """With each part of a name such as OPEN_ESCALATION, as well as the whole."""
    return {_stem(word) for word in _words(f"{text} {text.replace('_', ' ')}")}


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(ing|ion|ed|es|e|s)$", "", word)
