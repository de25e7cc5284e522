"""Keel's spans as OTLP JSON with Langfuse's attributes, and Langfuse's observations as Keel's spans."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from keel.runtime.tracing.records import SpanRecord, Value

Json = dict[str, Any]

OBSERVATION = "langfuse.observation"
TYPES = {"model": "generation", "app": "tool"}
INTERNAL, CLIENT = 1, 3
STATUS_ERROR = 2
TEXTS = ("input", "output")


def to_otlp(spans: Sequence[SpanRecord], environment: str) -> Json:
    scope = {"scope": {"name": "keel"}, "spans": [_span(span, environment) for span in spans]}
    return {"resourceSpans": [{"resource": {"attributes": _typed({"service.name": "keel"})}, "scopeSpans": [scope]}]}


def from_observation(observation: Json) -> SpanRecord:
    metadata = observation.get("metadata")
    fields = (metadata if isinstance(metadata, dict) else {}) | {name: observation.get(name) for name in TEXTS}
    attributes = {name: value for name, value in fields.items() if isinstance(value, Value)}
    return {
        "trace_id": observation["traceId"],
        "span_id": observation["id"],
        "parent_id": observation["parentObservationId"] or None,
        "task": observation.get("sessionId"),
        "name": observation.get("name") or "",
        "kind": str(attributes.pop("kind", "step")),
        "start_ns": _nanoseconds(observation["startTime"]),
        "end_ns": _nanoseconds(observation["endTime"] or observation["startTime"]),
        "error": observation.get("statusMessage") or None,
        "attributes": attributes,
    }


def _span(span: SpanRecord, environment: str) -> Json:
    return {
        "traceId": span["trace_id"],
        "spanId": span["span_id"],
        **({"parentSpanId": span["parent_id"]} if span["parent_id"] else {}),
        "name": _well_formed(span["name"]),
        "kind": CLIENT if span["kind"] in TYPES else INTERNAL,
        "startTimeUnixNano": str(span["start_ns"]),
        "endTimeUnixNano": str(span["end_ns"]),
        "attributes": _typed({"langfuse.environment": environment, **_attributes(span)}),
        "status": {"code": STATUS_ERROR, "message": _well_formed(span["error"])} if span["error"] else {},
    }


def _attributes(span: SpanRecord) -> dict[str, Value | None]:
    own = span["attributes"]
    return {
        "session.id": span["task"],
        "langfuse.trace.name": None if span["parent_id"] else f"{own.get('workflow', 'keel')} {span['name']}",
        f"{OBSERVATION}.type": TYPES.get(span["kind"], "span"),
        f"{OBSERVATION}.level": span["error"] and "ERROR",
        f"{OBSERVATION}.status_message": span["error"],
        f"{OBSERVATION}.model.name": own.get("gen_ai.request.model"),
        f"{OBSERVATION}.usage_details": _usage(own),
        f"{OBSERVATION}.metadata.kind": span["kind"],
        **{f"{OBSERVATION}.{'' if name in TEXTS else 'metadata.'}{name}": value for name, value in own.items()},
    }


def _usage(attributes: Mapping[str, Value]) -> str | None:
    if "gen_ai.usage.input_tokens" not in attributes:
        return None
    total, cached, output = (
        int(attributes.get(f"gen_ai.usage.{name}_tokens", 0)) for name in ("input", "cache_read.input", "output")
    )
    # Langfuse adds the parts up, and Keel's input count includes the cached tokens.
    return json.dumps({"input": total - cached, "input_cached_tokens": cached, "output": output})


def _typed(attributes: Mapping[str, Value | None]) -> list[Json]:
    kinds = {bool: "boolValue", int: "intValue", float: "doubleValue"}
    return [
        {"key": name, "value": {kinds[type(value)]: value} if type(value) in kinds else _text(value)}
        for name, value in attributes.items()
        if value is not None
    ]


def _text(value: Value) -> Json:
    return {"stringValue": _well_formed(str(value))}


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()


def _nanoseconds(moment: str) -> int:
    return round(datetime.fromisoformat(moment).timestamp() * 1_000_000) * 1000
