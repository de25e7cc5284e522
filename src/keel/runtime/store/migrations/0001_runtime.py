"""Tasks, steps, plans, decisions, actions, intents, the ledger, workers and rate limits."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, Text

revision = "0001"
down_revision = None

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(Integer(), "sqlite")


def upgrade() -> None:
    create_tasks()
    create_plans()
    create_writes()
    op.create_table(
        "events",
        Column("id", Serial, primary_key=True),
        Column("task_id", Text),
        *required(at=Instant, kind=Text, actor=Text, summary=Text, data=JSON),
    )
    index("events", "task_id", "id")
    index("events", "kind", "id")
    op.create_table("workers", Column("id", Text, primary_key=True), *required(lock_path=Text, heartbeat_at=Instant))
    op.create_table("paces", Column("name", Text, primary_key=True), *required(next_at=Double))
    forbid_changes("events", "plans", "decisions")


def create_tasks() -> None:
    op.create_table(
        "tasks",
        Column("number", Serial, primary_key=True),
        *required(id=Text, workflow=Text, workflow_version=Integer, subject=Text, key=Text, title=Text),
        *required(shown=JSON, data=JSON, rehearsal=Boolean, serial=Boolean, state=Text, reason=Text, verdicts=JSON),
        *required(failures=Integer, created_at=Instant, state_since=Instant, on_demand=Boolean),
        *optional(plan_id=Text, snoozed_until=Instant, due_at=Instant, offered_until=Instant),
        *optional(claim=Text, claimed_by=Text, claimed_at=Instant, lane=Text),
    )
    index("tasks", "id", unique=True)
    index("tasks", "state", "number")
    index("tasks", "workflow", "state", "number")
    index("tasks", "subject", "number")
    index("tasks", "key", "workflow", "number")
    index("tasks", "due_at", where="due_at IS NOT NULL")
    index("tasks", "claimed_by", where="claimed_by IS NOT NULL")
    index("tasks", "snoozed_until", where="snoozed_until IS NOT NULL")
    # One open task for each opportunity, and one writer in each lane.
    is_open = "state IN ('discovered', 'gate_pending', 'approved', 'submitted', 'needs_attention')"
    index("tasks", "workflow", "key", unique=True, where=f"{is_open} AND NOT rehearsal")
    index("tasks", "lane", unique=True, where="lane IS NOT NULL")
    op.create_table(
        "steps",
        Column("task_id", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        *required(position=Integer, role=Text, title=Text, state=Text, attempt=Integer),
        *optional(started_at=Instant, finished_at=Instant, detail=Text, counters=JSON, shown=JSON, output=JSON),
    )


def create_plans() -> None:
    op.create_table(
        "plans",
        Column("id", Text, primary_key=True),
        *required(task_id=Text, hash=Text, planner=Text, content=JSON, created_at=Instant),
        *optional(replaces=Text, edited_by=Text),
    )
    op.create_table(
        "decisions",
        Column("number", Serial, primary_key=True),
        *required(task_id=Text, plan_hash=Text, approved=Boolean, reviewer=Text, reason=Text, rules=JSON, at=Instant),
    )
    index("decisions", "task_id")


def create_writes() -> None:
    op.create_table(
        "actions",
        Column("key", Text, primary_key=True),
        *required(task_id=Text, plan_id=Text, position=Integer, type=Text, title=Text, app=Text, status=Text),
        *required(reason=Text, attempts=Integer, failures=Integer, on_demand=Boolean, undone=Boolean),
        *required(updated_at=Instant),
        *optional(notice=Text, fields=JSON, due_at=Instant, resource=JSON, receipt=JSON),
    )
    index("actions", "task_id")
    op.create_table(
        "intents",
        Column("key", Text, primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
        *required(payload=JSON, sender=Text, claim=Text, started_at=Instant),
        *optional(outcome=Text, ended_at=Instant, resource=JSON),
    )
    index("intents", "sender", where="outcome IS NULL")


def forbid_changes(*tables: str) -> None:
    if op.get_bind().dialect.name == "sqlite":
        for table in tables:
            for change in ("UPDATE", "DELETE"):
                op.execute(
                    f"CREATE TRIGGER {table}_no_{change.lower()} BEFORE {change} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
                )
        return
    op.execute(
        "CREATE FUNCTION keel_append_only() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$"
    )
    for table in tables:
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION keel_append_only()"
        )


def required(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in types.items()]


def optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in types.items()]


def index(table: str, *columns: str, unique: bool = False, where: str | None = None) -> None:
    condition = sa.text(where) if where else None
    name = f"{table}_by_{'_'.join(columns)}"
    op.create_index(name, table, list(columns), unique=unique, sqlite_where=condition, postgresql_where=condition)
