"""The names that `keel` exports."""

from keel.runtime.action import Action, Json, Note, Resource, Wait, Write
from keel.runtime.config import Config
from keel.runtime.context import Context
from keel.runtime.errors import (
    BadInput,
    KeelError,
    Mismatch,
    NeedsInput,
    Obsolete,
    OutcomeUnknown,
    Refused,
    Transient,
    Undone,
)
from keel.runtime.plan import Evidence, Plan
from keel.runtime.policy import Effect, Rule, Verdict, rule
from keel.runtime.research import Research, Step
from keel.runtime.settings import Settings
from keel.runtime.store.database import Schema
from keel.runtime.tasks import Task
from keel.runtime.workflow import Job, Opportunity, Runbook, Search, Workflow

__all__ = [
    "Action",
    "BadInput",
    "Config",
    "Context",
    "Effect",
    "Evidence",
    "Job",
    "Json",
    "KeelError",
    "Mismatch",
    "NeedsInput",
    "Note",
    "Obsolete",
    "Opportunity",
    "OutcomeUnknown",
    "Plan",
    "Refused",
    "Research",
    "Resource",
    "Rule",
    "Runbook",
    "Schema",
    "Search",
    "Settings",
    "Step",
    "Task",
    "Transient",
    "Undone",
    "Verdict",
    "Wait",
    "Workflow",
    "Write",
    "rule",
]
