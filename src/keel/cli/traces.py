"""`keel traces` and `keel investigate`."""

from collections import defaultdict
from typing import Annotated, Any

import typer

from keel.cli.common import AsJson, TaskId, open_keel, print_json


def traces(
    task: TaskId,
    spans: Annotated[bool, typer.Option("--spans", help="Also show each trace's spans, with their timings.")] = False,
    as_json: AsJson = False,
) -> None:
    """List a task's trace ids, with links."""
    from keel.cli.render import say
    from keel.service.traces import traces as list_traces

    with open_keel() as context:
        found = list_traces(context, task)
    if as_json:
        return print_json(found)
    for trace in found["traces"]:
        errors = f", {trace['errors']} failed" if trace["errors"] else ""
        size = f"{len(trace['spans'])} spans, {trace['seconds']:.2f} s{errors}" if trace["spans"] else "no spans kept"
        say(f"{trace['phase']:<9}  {trace['trace_id']}  {size}", bold=True)
        say(trace["url"], 11, dim=True)
        if spans:
            _print_tree(trace["spans"])
    if found["problem"]:
        say(found["problem"], fg="yellow")
    if found["traces"]:
        return say(f'\nNext: keel investigate {found["task"]} --question "What happened?"')
    return say(f"Task {found['task']} has no trace yet. `keel run` starts its work.")


def investigate(
    task: TaskId,
    question: Annotated[str, typer.Option("--question", "-q", help="What you want to know about the task.")],
    as_json: AsJson = False,
) -> None:
    """Ask why, and get an answer from the task's own records."""
    from keel.cli.render import heading, say
    from keel.service.investigate import investigate as answer

    with open_keel() as context:
        found = answer(context, task, question)
    if as_json:
        return print_json(found)
    say(f"Task {found['task']} is {found['state']}. {found['reason'] or ''}", bold=True)
    say(f"\n{found['answer']}")
    if found["model"] and found["records"]:
        heading(f"Records cited by {found['model']}")
    for record in found["records"]:
        say(f"\n{record['id']}  {(record['at'] or '')[:19].replace('T', ' ')}", fg="cyan")
        say(record["text"], 2)
    for note in found["notes"]:
        say(f"\n{note}", dim=True)
    return None


def _print_tree(spans: list[dict[str, Any]]) -> None:
    from keel.cli.render import say

    known = {span["span_id"] for span in spans}
    children = defaultdict(list)
    for span in spans:
        # A process that was killed never ended its outer spans.
        children[span["parent_id"] if span["parent_id"] in known else None].append(span)

    def show(parent: str | None, depth: int) -> None:
        for span in children[parent]:
            line = f"{span['seconds'] * 1000:>9.1f} ms  {'  ' * depth}{span['name']}  {span['error'] or ''}"
            say(line.rstrip(), fg="red" if span["error"] else None)
            show(span["span_id"], depth + 1)

    show(None, 0)
