"""Backing up and restoring everything that is installed."""

from pathlib import Path

from keel.runtime import backup
from keel.runtime.context import Context
from keel.runtime.registry import Registry
from keel.runtime.store import tables
from keel.runtime.store.database import Schema
from keel.service import users


def back_up(context: Context, path: Path) -> dict[str, int]:
    return backup.back_up(context, path, _schemas(context))


def restore(context: Context, path: Path) -> dict[str, int]:
    return backup.restore(context, path, _schemas(context))


def _schemas(context: Context) -> list[Schema]:
    registry = context.use(Registry)
    of_workflows = [schema for name in registry.names() for schema in registry.workflow(name).schemas]
    return [tables.SCHEMA, users.SCHEMA, *of_workflows]
