"""Stripe's conventions: bracketed parameters, errors, expansion and paging."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from keel.sandbox.standin import Json, Refusal, Response

DEEPEST_EXPANSION = 4
INTEGERS = frozenset(
    {"limit", "amount", "unit_amount", "quantity", "interval_count", "billing_cycle_anchor", "cancel_at", "gte", "lte"}
)
# Fields that hold an id until they are expanded, and fields that are left out until then.
EXPANDABLE = frozenset({"coupon", "customer", "discounts", "latest_invoice", "product"})
INCLUDABLE = {
    "price": {"tiers", "currency_options"},
    "coupon": {"applies_to", "currency_options"},
    None: {"tiers"},
}


def failure(status: int, message: str, kind: str = "invalid_request_error", **details: str) -> Response:
    return Response.json({"error": {"type": kind, "message": message, **details}}, status)


def invalid(message: str, **details: str) -> Refusal:
    return Refusal(failure(400, message, **details))


def decode(pairs: Mapping[str, str]) -> Json:
    """`items[0][quantity]=2` becomes `{"items": [{"quantity": 2}]}`."""
    tree: Json = {}
    for name, value in pairs.items():
        *parents, leaf = re.findall(r"[^\[\]]+", name) or [name]
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = value if "metadata" in parents else _typed(leaf, value)
    return {name: _with_lists(value) for name, value in tree.items()}


def _typed(name: str, value: str) -> object:
    if name not in INTEGERS:
        return {"true": True, "false": False}.get(value, value)
    if not re.fullmatch(r"-?\d+", value):
        raise invalid(f"Invalid integer: {value}", code="parameter_invalid_integer", param=name)
    return int(value)


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    converted = {key: _with_lists(each) for key, each in value.items()}
    return list(converted.values()) if all(map(str.isdigit, converted)) else converted


def accept(params: Json, allowed: Iterable[str], required: Iterable[str] = ()) -> None:
    for name in sorted(params.keys() - {*allowed, *required}):
        raise invalid(f"Received unknown parameter: {name}", code="parameter_unknown", param=name)
    for name in sorted(set(required) - params.keys()):
        raise invalid(f"Missing required param: {name}.", code="parameter_missing", param=name)


def page(rows: list[Json], url: str, limit: int = 10, starting_after: str | None = None) -> Json:
    if not 1 <= limit <= 100:
        raise invalid("limit must be between 1 and 100.", param="limit")
    if starting_after:
        ids = [row["id"] for row in rows]
        if starting_after not in ids:
            raise invalid(f"No such object: '{starting_after}'", code="resource_missing", param="starting_after")
        rows = rows[ids.index(starting_after) + 1 :]
    return {"object": "list", "url": url, "data": rows[:limit], "has_more": len(rows) > limit}


def render(value: Json, expand: list[str], objects: Mapping[str, Json]) -> Any:
    """What a client sees of a stored object."""
    for path in expand:
        if path.count(".") >= DEEPEST_EXPANSION:
            raise invalid(f"You cannot expand more than {DEEPEST_EXPANSION} levels of a property. Property: {path}")
    return _render(value, [path.split(".") for path in expand], objects)


def _render(value: Any, paths: list[list[str]], objects: Mapping[str, Json]) -> Any:
    if isinstance(value, list):
        return [_render(each, paths, objects) for each in value]
    if not isinstance(value, dict):
        return value
    hidden = INCLUDABLE.get(value.get("object"), set())
    for name, *rest in paths:
        if name not in hidden and (name not in value or not (rest or name in EXPANDABLE)):
            raise invalid(f"This property cannot be expanded ({name}).")
    shown = {}
    for name, field in value.items():
        asked = [rest for first, *rest in paths if first == name]
        if name in hidden and not asked:
            continue
        if asked and name in EXPANDABLE and field:
            field = [objects[each] for each in field] if isinstance(field, list) else objects[field]
        shown[name] = field if name == "metadata" else _render(field, [rest for rest in asked if rest], objects)
    return shown
