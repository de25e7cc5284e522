"""Runs a GraphQL document over plain dicts, with Linear's paging, filters and complexity limit.

There is no schema: a row's keys are its fields, a list of rows is a connection, and a function takes the arguments.
"""

import operator
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from keel.sandbox.standin import Json

DEFAULT_PAGE = 50
LARGEST_PAGE = 250
MOST_COMPLEX = 10_000
COMPARATORS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda value, choices: value in choices,
    "contains": operator.contains,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "eqIgnoreCase": lambda value, text: value.lower() == text.lower(),
    "containsIgnoreCase": lambda value, text: text.lower() in value.lower(),
    "containsIgnoreCaseAndAccent": lambda value, text: _unaccented(text) in _unaccented(value),
    "startsWithIgnoreCase": lambda value, text: value.lower().startswith(text.lower()),
}
NEGATIONS = {"neq": "eq", "nin": "in", "notContains": "contains", "notStartsWith": "startsWith"}

Field = tuple[str, str, Json, list[Any]]
"""What the reply calls it, its name, its arguments, and the fields inside it."""


class QueryError(Exception):
    def __init__(self, message: str, code: str = "GRAPHQL_VALIDATION_FAILED") -> None:
        super().__init__(message)
        self.code = code


def execute(text: str, variables: Json, root: Mapping[str, Any]) -> Json:
    from graphql import value_from_ast_untyped

    operation, fragments = _parse(text)
    values = {
        each.variable.name.value: value_from_ast_untyped(each.default_value)
        for each in operation.variable_definitions or ()
        if each.default_value
    } | variables
    fields = list(_fields(operation, fragments, values))
    if (complexity := _complexity(fields)) > MOST_COMPLEX:
        raise QueryError(f"Query too complex: {complexity:.0f} points, of {MOST_COMPLEX} allowed", "INPUT_ERROR")
    return _select(root, fields)


def matches(value: Any, conditions: Json) -> bool:
    return all(_meets(value, name, wanted) for name, wanted in conditions.items() if wanted is not None)


@lru_cache(maxsize=256)
def _parse(text: str) -> tuple[Any, Json]:
    from graphql import FragmentDefinitionNode, GraphQLSyntaxError, parse

    try:
        definitions = parse(text).definitions
    except GraphQLSyntaxError as error:
        raise QueryError(error.message) from None
    fragments = {each.name.value: each for each in definitions if isinstance(each, FragmentDefinitionNode)}
    return next(each for each in definitions if each.kind == "operation_definition"), fragments


def _fields(node: Any, fragments: Json, variables: Json) -> Iterator[Field]:
    for each in node.selection_set.selections if node.selection_set else ():
        conditions = {
            directive.name.value: _arguments(directive, variables)["if"] for directive in each.directives or ()
        }
        if conditions.get("skip") or not conditions.get("include", True):
            continue
        if each.kind == "field":
            inside = list(_fields(each, fragments, variables))
            yield (each.alias or each.name).value, each.name.value, _arguments(each, variables), inside
        else:
            yield from _fields(
                fragments[each.name.value] if each.kind == "fragment_spread" else each, fragments, variables
            )


def _arguments(node: Any, variables: Json) -> Json:
    from graphql import Undefined, value_from_ast_untyped

    def given(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: given(each) for name, each in value.items() if each is not Undefined}
        return [given(each) for each in value] if isinstance(value, list) else value

    return dict(
        given({each.name.value: value_from_ast_untyped(each.value, variables) for each in node.arguments or ()})
    )


def _complexity(fields: Sequence[Field], page: int = 1) -> float:
    """A property costs a tenth of a point and an object one point, for each row that its page could hold."""
    return sum(
        (page if name == "nodes" else 1) * (1 + _complexity(inside, arguments.get("first") or DEFAULT_PAGE))
        if inside
        else 0.1
        for _, name, arguments, inside in fields
    )


def _select(row: Mapping[str, Any], fields: Sequence[Field]) -> Json:
    selected = {}
    for alias, name, arguments, inside in fields:
        value = _field(row, name)
        if callable(value):
            value = value(arguments)
        if inside and name == "nodes":
            value = [_select(each, inside) for each in value]
        elif inside and value is not None:
            value = _select(_page(value, arguments) if isinstance(value, list) else value, inside)
        selected[alias] = value
    return selected


def _field(row: Mapping[str, Any], name: str) -> Any:
    if name not in row:
        raise QueryError(f'Cannot query field "{name}"')
    return row[name]


def _page(rows: Sequence[Json], arguments: Json) -> Json:
    size = arguments.get("first") or DEFAULT_PAGE
    if not 0 < size <= LARGEST_PAGE:
        raise QueryError(f"first must be from 1 to {LARGEST_PAGE}", "INVALID_INPUT")
    found = (
        position
        for position in range(int(arguments.get("after") or 0), len(rows))
        if (arguments.get("includeArchived") or not rows[position].get("archivedAt"))
        and matches(rows[position], arguments.get("filter") or {})
    )
    page = list(islice(found, size))
    return {
        "nodes": [rows[position] for position in page],
        "pageInfo": {"hasNextPage": next(found, None) is not None, "endCursor": str(page[-1] + 1) if page else None},
    }


def _meets(value: Any, name: str, wanted: Any) -> bool:
    if name in ("and", "or"):
        return (all if name == "and" else any)(matches(value, each) for each in wanted)
    if name == "null":
        return bool((value in (None, [])) == wanted)
    if name in NEGATIONS:
        return not _meets(value, NEGATIONS[name], wanted)
    if value is None:
        return False
    if isinstance(value, list):
        if name == "length":
            return matches(len(value), wanted)
        conditions = wanted if name in ("some", "every") else {name: wanted}
        return (all if name == "every" else any)(matches(each, conditions) for each in value)
    if isinstance(value, dict):
        return matches(_field(value, name), wanted)
    if name not in COMPARATORS:
        raise QueryError(f'Unknown comparator "{name}"')
    if name in ("gt", "gte", "lt", "lte") and isinstance(value, str):
        value, wanted = (datetime.fromisoformat(each).timestamp() for each in (value, wanted))
    return COMPARATORS[name](value, wanted)


def _unaccented(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(each))
