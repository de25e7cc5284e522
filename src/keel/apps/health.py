"""What `keel preflight` asks of each app, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from keel.runtime.errors import KeelError

if TYPE_CHECKING:
    from keel.runtime.context import Context


@dataclass(frozen=True)
class Health:
    app: str
    title: str
    purpose: str
    configured: bool
    ok: bool | None = None
    """`None` if it was not checked."""
    detail: str = ""
    problem: str = ""
    fix: str = ""


@dataclass(frozen=True)
class Check:
    app: str
    title: str
    purpose: str
    """What Keel uses it for, in a few words."""
    missing: Callable[["Context"], str | None]
    """If it is not configured, the sentence that says what to set. Calls no app."""
    probe: Callable[["Context"], str]
    """Reads from the app and never writes. Says what it found, or raises a `KeelError` that has a fix."""

    def describe(self, context: "Context") -> Health:
        """What the settings alone can tell."""
        try:
            missing = self.missing(context)
        except KeelError as error:
            return self._failed(context, error)
        return Health(self.app, self.title, self.purpose, configured=missing is None, fix=missing or "")

    def run(self, context: "Context") -> Health:
        described = self.describe(context)
        if not described.configured or described.problem:
            return described
        try:
            detail = self.probe(context)
        except KeelError as error:
            return self._failed(context, error)
        except Exception as error:
            # One app's strange reply must not hide how the others are.
            problem = f"{self.title} gave an unexpected answer ({type(error).__name__})"
            return self._failed(context, KeelError(problem, fix="Check its base URL."))
        return Health(self.app, self.title, self.purpose, True, ok=True, detail=context.config.redact(detail))

    def _failed(self, context: "Context", error: KeelError) -> Health:
        problem, fix = map(context.config.redact, (error.message, error.fix))
        return Health(self.app, self.title, self.purpose, True, ok=False, problem=problem, fix=fix)
