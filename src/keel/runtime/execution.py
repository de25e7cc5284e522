"""The submit and verify advances of an approved plan: recheck the rules, then drive each action's writer."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from keel.runtime import gate, progress, proposals, steps
from keel.runtime.action import Json, Resource
from keel.runtime.claims import INTERRUPTIONS, Claim
from keel.runtime.errors import RETRYABLE, Obsolete, Undone
from keel.runtime.ledger import Change, Kind
from keel.runtime.policy import Effect, covering
from keel.runtime.progress import Progress
from keel.runtime.proposals import Assessment
from keel.runtime.states import MAYBE_SAVED, UNFINISHED, UNSENT, State, Status
from keel.runtime.steps import Role, StepState
from keel.runtime.threads import together
from keel.runtime.writer import Writer

T = TypeVar("T")

# How soon a worker looks again at an action that a rule holds with no end time, or that a dry run passed over.
HOLD = timedelta(minutes=5)


class Execution:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.context = claim.context
        self.plan, self.plan_hash = proposals.load(self.context, claim.task)
        with self.context.db.read() as connection:
            self.entries = progress.of_plan(connection, claim.task)
        self.writers = [Writer(claim, self.plan.actions[entry.position], entry) for entry in self.entries]

    def advance(self) -> bool:
        """Read back what was sent, or else send what is due. False if all it did was go on waiting."""
        before = self._standing()
        if sent := self._due(Status.SENT):
            started = self.context.clock.now()
            try:
                with self.context.span("read writes back", kind="step"):
                    _each(Writer.verify, sent)
            except Undone:
                if not self._having(Status.SENDING, Status.UNKNOWN):
                    raise
                self._settle_doubts()
            else:
                self._conclude(verifying_since=started)
            return True
        if self.context.settings.dry_run:
            return self._rehearse()
        try:
            self._submit()
        except Obsolete as obsolete:
            self._drop_unsent(str(obsolete))
        if self.claim.task.state in (State.APPROVED, State.SUBMITTED):
            self._conclude()
        return self._standing() != before

    def _submit(self) -> None:
        in_doubt = self._due(Status.SENDING)
        repeatable = [writer for writer, may in zip(in_doubt, _each(Writer.look, in_doubt), strict=True) if may]
        waiting = self._recheck([writer for writer in self._due(*UNSENT) if not self._held_up(writer)], repeatable)
        while ready := [writer for writer in waiting if not self._awaits_link(writer)]:
            waiting = [writer for writer in waiting if writer not in ready]
            with self.context.span("send writes", kind="step"):
                _each(lambda writer: writer.send(self._links()), ready)

    def _recheck(self, unsent: list[Writer], repeatable: list[Writer]) -> list[Writer]:
        """Run the rules on fresh facts, and return the actions that may go now."""
        if not unsent and not repeatable:
            return []
        started = self.context.clock.now()
        try:
            with self.context.span("recheck", kind="step"):
                positions = [writer.progress.position for writer in unsent + repeatable]
                assessment = proposals.assess(self.context, self.claim.task, self.plan, positions)
        except (*INTERRUPTIONS, Obsolete):
            raise
        except Exception as error:
            for writer in unsent:
                writer.setback(error, "not sent, as the recheck failed", retry=isinstance(error, RETRYABLE))
            return []
        with self.claim.change() as change:
            self._record_verdicts(change, assessment, started)
            cleared = [writer for writer in unsent + repeatable if self._apply(change, writer, assessment)]
            granted = gate.granted_rules(change, self.claim.task, self.plan_hash)
            if unmet := [verdict for verdict in assessment.asks if verdict.rule not in granted]:
                self._return_to_gate(change, unsent, proposals.reasons(unmet))
                return []
            if cleared:
                steps.mark(change, self.claim.task.id, Role.SUBMIT, StepState.RUNNING)
            return cleared

    def _record_verdicts(self, change: Change, assessment: Assessment, started: datetime) -> None:
        task = self.claim.task
        fresh = proposals.record(change, task, assessment, "recheck")
        # A block or an approval still explains the plan after its rule stops firing. A deferral does not.
        kept = [verdict for verdict in task.verdicts if verdict["effect"] != Effect.DEFER]
        verdicts = list({(verdict["rule"], verdict["effect"]): verdict for verdict in kept + fresh}.values())
        if verdicts != task.verdicts:
            self.claim.move(change, task.state, task.reason, verdicts=verdicts)
        objections = [verdict for verdict in assessment.verdicts if verdict.effect in (Effect.BLOCK, Effect.DEFER)]
        detail = proposals.reasons(objections) or "No rule stands in the way"
        steps.mark(change, task.id, Role.RECHECK, StepState.DONE, detail, started_at=started)

    def _apply(self, change: Change, writer: Writer, assessment: Assessment) -> bool:
        entry = writer.progress
        refusal, deferrals = (
            assessment.refusal(entry.position),
            covering(assessment.verdicts, Effect.DEFER, entry.position),
        )
        if entry.status is Status.SENDING:
            # Not repeated, but not called blocked either: the first request may have arrived.
            return not refusal and not deferrals
        if refusal:
            entry.set(change, *refusal)
            entry.note(change, Kind.REFUSAL, f"{entry.status}: {entry.reason}")
        elif deferrals:
            until = max(verdict.until or change.now + HOLD for verdict in deferrals)
            open_ended = all(verdict.until is None for verdict in deferrals)
            writer.defer(change, proposals.reasons(deferrals), until, on_demand=open_ended)
        return not refusal and not deferrals

    def _return_to_gate(self, change: Change, unsent: list[Writer], why: str) -> None:
        if not (on_its_way := self._having(Status.SENDING, Status.SENT)):
            if unknown := self._having(Status.UNKNOWN):
                self.claim.move(change, State.NEEDS_ATTENTION, _explain(unknown))
            else:
                self.claim.task = proposals.send_to_gate(change, self.claim.task, why)
            return
        # What is already on its way is settled first, so that a rejection cannot leave it unaccounted for.
        until = max(entry.due_at or change.now for entry in on_its_way)
        for writer in unsent:
            if writer.progress.status in UNSENT:
                writer.defer(change, why, until, on_demand=False)

    def _settle_doubts(self) -> None:
        """One write has been taken back, but the task ends as `reverted` only once no other is in doubt."""
        _each(Writer.look, self._due(Status.SENDING))
        sending, unknown = self._having(Status.SENDING), self._having(Status.UNKNOWN)
        with self.claim.change() as change:
            if unknown and not sending:
                self.claim.move(change, State.NEEDS_ATTENTION, _explain(unknown))
            else:
                self.claim.move(change, State.SUBMITTED, _explain(sending))
                self.claim.come_back(min((entry.due_at or change.now for entry in sending), default=change.now))

    def _rehearse(self) -> bool:
        with self.claim.change() as change:
            proposals.preview(change, self.plan, self.entries)
        self.claim.come_back(change.now + HOLD, on_demand=True)
        return True

    def _drop_unsent(self, why: str) -> None:
        with self.claim.change() as change:
            for entry in self._having(*UNSENT):
                entry.set(change, Status.BLOCKED, why)
                entry.note(change, Kind.REFUSAL, why)
            if not self._having(*MAYBE_SAVED):
                steps.mark(change, self.claim.task.id, Role.RECHECK, StepState.DONE, why)
                self.claim.move(change, State.ABANDONED, why)

    def _conclude(self, verifying_since: datetime | None = None) -> None:
        with self.claim.change() as change:
            if verifying_since:
                self._mark(change, Role.VERIFY, self._having(*UNFINISHED), Status.VERIFIED, started=verifying_since)
            else:
                self._mark(change, Role.SUBMIT, self._having(*UNSENT, Status.SENDING), Status.SENT, Status.VERIFIED)
            self.claim.move(change, *self._outcome())
        movable = [w.progress for w in self.writers if w.progress.status in UNFINISHED and not self._awaits_link(w)]
        if movable:
            on_demand = any(entry.on_demand for entry in movable)
            self.claim.come_back(min(entry.due_at or change.now for entry in movable), on_demand=on_demand)

    def _mark(self, change: Change, role: Role, pending: list[Progress], *done: Status, **values: datetime) -> None:
        is_read_back = role is Role.VERIFY
        failed = [e for e in self._having(Status.FAILED, Status.UNKNOWN) if bool(e.resource) is is_read_back]
        state = StepState.WAITING if pending else StepState.FAILED if failed else StepState.DONE
        results = [f"{entry.title} {entry.resource['id']}" for entry in self._having(*done) if entry.resource]
        setbacks = [
            entry.failures + (0 if is_read_back else entry.attempts - (entry.status is not Status.PLANNED))
            for entry in self.entries
        ]
        extra = {"attempt": max(setbacks) + 1} if max(setbacks) > 0 else {}
        detail = _explain(pending + failed) or "; ".join(results)
        shown = {name: value for entry in self._having(*done) for name, value in _details(entry).items()}
        steps.mark(change, self.claim.task.id, role, state, detail, shown=shown, **values, **extra)

    def _outcome(self) -> tuple[State, str]:
        if unfinished := self._having(*UNFINISHED):
            has_begun = self._having(*MAYBE_SAVED) or self.claim.task.state is State.SUBMITTED
            return (State.SUBMITTED if has_begun else State.APPROVED), _explain(unfinished)
        if unknown := self._having(Status.UNKNOWN):
            return State.NEEDS_ATTENTION, _explain(unknown)
        if failed := self._having(Status.FAILED):
            return State.FAILED, _explain(failed)
        if self._having(Status.VERIFIED):
            return State.VERIFIED, _explain(self._having(Status.BLOCKED))
        return proposals.nothing_ran(self.entries)

    def _standing(self) -> list[object]:
        return [self.claim.task.state, *((entry.status, entry.attempts, entry.failures) for entry in self.entries)]

    def _having(self, *statuses: Status) -> list[Progress]:
        return [entry for entry in self.entries if entry.status in statuses]

    def _due(self, *statuses: Status) -> list[Writer]:
        now = self.context.clock.now()
        return [w for w in self.writers if w.progress.status in statuses and w.progress.is_due(now)]

    def _needed_by(self, writer: Writer) -> list[Writer]:
        """Earlier actions whose links this one wants, and that may yet provide them."""
        if writer.progress.status not in UNSENT:
            return []
        earlier = self.writers[: writer.progress.position]
        undecided = (*UNSENT, Status.SENDING)
        return [w for w in earlier if w.action.type in writer.action.needs and w.progress.status in undecided]

    def _awaits_link(self, writer: Writer) -> bool:
        return bool(self._needed_by(writer))

    def _held_up(self, writer: Writer) -> bool:
        """Whether it awaits a link that cannot come in this advance."""
        now = self.context.clock.now()
        return any(not needed.progress.is_due(now) or self._held_up(needed) for needed in self._needed_by(writer))

    def _links(self) -> dict[str, Resource]:
        return {e.type: Resource(**e.resource) for e in self._having(Status.SENT, Status.VERIFIED) if e.resource}


def _each(work: Callable[[Writer], T], writers: list[Writer]) -> list[T]:
    return together(partial(work, writer) for writer in writers)


def _explain(entries: list[Progress]) -> str:
    return "; ".join(f"{entry.title}: {entry.reason}" for entry in entries if entry.reason)


def _details(entry: Progress) -> Json:
    return entry.resource["details"] if entry.resource else {}
