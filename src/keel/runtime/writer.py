"""The write path for one action: record the intent, send once, look after a lost reply, read back.

There is no other code in Keel that calls `Action.perform`.
"""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime, timedelta

from keel.runtime import intents, ledger, pacing
from keel.runtime.action import Action, Json, Resource, Wait, Write
from keel.runtime.claims import INTERRUPTIONS, Claim, ClaimLost
from keel.runtime.errors import RETRYABLE, Mismatch, Obsolete, Refused, Transient, Undone
from keel.runtime.intents import Intent, Outcome
from keel.runtime.ledger import Change, Kind
from keel.runtime.presence import Presence
from keel.runtime.progress import Progress
from keel.runtime.retries import describe, retry_at
from keel.runtime.states import Status

# A sender that has gone silent gets this many leases to come back and say what it did.
LEASES_OF_PATIENCE = 20
# One app's Retry-After slows every worker, but never holds a thread for longer than this.
LONGEST_SHARED_PAUSE = 30


class Writer:
    def __init__(self, claim: Claim, action: Action, progress: Progress) -> None:
        self.claim = claim
        self.context = claim.context
        self.settings = claim.context.settings
        self.action = action
        self.progress = progress
        self._past: list[Intent] = []

    def send(self, links: Mapping[str, Resource]) -> None:
        past = intents.history(self.context, self.progress.key)
        if earlier := intents.saved(past):
            return self._skip(earlier)
        # A repeat must match the first request byte for byte, or the app will not recognise it.
        is_repeat = self.progress.status is Status.SENDING
        payload = past[-1].payload if is_repeat else self._prepare(links, past)
        if payload is None:
            return None
        self.context.pace(self._rate_limit, self.action.interval(self.context))
        self.context.at_fault_point("before_intent", self.action.type)
        intent = self._new_intent(past, payload)
        with self.claim.change() as change:
            intents.declare(change, intent)
            self.progress.set(change, Status.SENDING, attempts=self.progress.attempts + 1, failures=0)
            self.progress.note(change, Kind.INTENT, f"about to send, attempt {intent.number}")
        self.context.at_fault_point("before_send", self.action.type)
        result = self._perform([*past, intent])
        self.context.at_fault_point("after_send", self.action.type)
        return self._record(intent, result, is_repeat)

    def look(self) -> bool:
        """Find out what became of a send with no recorded reply. True if the app would ignore a repeat of it."""
        past, started = intents.history(self.context, self.progress.key), self.context.clock.now()
        may_repeat = (
            started < past[0].started_at + self.action.deduplicates_for
            and self.progress.attempts < self.settings.max_attempts
        )
        try:
            with self.context.span(f"find {self.action.type}", key=self.progress.key):
                found = intents.saved(past) or self.action.find(self.context, intents.as_write(past))
        except INTERRUPTIONS:
            raise
        except Exception as error:
            worth_retrying = may_repeat or not isinstance(error, Refused)
            self.setback(error, "could not look for it", retry=worth_retrying, otherwise=Status.UNKNOWN)
        else:
            with self.claim.change() as change:
                if found:
                    intents.end(change, past[-1], Outcome.SAVED, found)
                    self._sent(change, found, Kind.LOOKUP, "found after its reply was lost")
                else:
                    self._not_found(change, past, started)
        return may_repeat and self.progress.status is Status.SENDING

    def read_back(self) -> Json | Exception:
        """What the app shows now, or what went wrong. It counts once `record_read_back` has stored it."""
        assert self.progress.resource
        self._past = intents.history(self.context, self.progress.key)
        try:
            with self.context.span(f"verify {self.action.type}", key=self.progress.key):
                seen = self.action.verify(
                    self.context, intents.as_write(self._past), Resource(**self.progress.resource)
                )
        except INTERRUPTIONS:
            raise
        except Exception as error:
            return error
        self.context.at_fault_point("before_receipt", self.action.type)
        return seen

    def record_read_back(self, change: Change, seen: Json | Exception) -> None:
        assert self.progress.resource
        resource = Resource(**self.progress.resource)
        # An id that a person gave may be mistyped, so the write stays in doubt until it has been read back.
        is_hearsay = intents.saved(self._past) is None
        if isinstance(seen, Exception):
            # A mismatch is tried again too: some apps take a moment to show what they have saved.
            what = "sent, but the read-back differs" if isinstance(seen, Mismatch) else "sent, but not read back"
            otherwise = Status.UNKNOWN if is_hearsay else Status.FAILED
            self._set_back(change, seen, what, retry=not isinstance(seen, Refused), otherwise=otherwise)
            return
        if is_hearsay:
            intents.end(change, self._past[-1], Outcome.SAVED, resource)
        receipt = {"id": resource.id, "url": resource.url, "verified_at": change.now.isoformat(), "read_back": seen}
        self.progress.set(change, Status.VERIFIED, receipt=receipt, failures=0)
        self.progress.note(change, Kind.VERIFICATION, f"read back {resource.id}", receipt=receipt)

    def setback(self, error: Exception, what: str, *, retry: bool, otherwise: Status = Status.FAILED) -> None:
        """A read failed: come back later, or give up once the attempts are spent."""
        with self.claim.change() as change:
            self._set_back(change, error, what, retry=retry, otherwise=otherwise)

    def defer(self, change: Change, reason: str, until: datetime, *, on_demand: bool) -> None:
        if (self.progress.status, self.progress.reason) != (Status.DEFERRED, reason):
            self.progress.note(change, Kind.WAIT, reason, until=until)
        self.progress.set(change, Status.DEFERRED, reason, due_at=until, on_demand=on_demand, failures=0)

    @property
    def _rate_limit(self) -> str:
        return f"write to {self.action.app}"

    def _set_back(self, change: Change, error: Exception, what: str, *, retry: bool, otherwise: Status) -> None:
        failures, reason = self.progress.failures + 1, f"{what}: {describe(self.context, error)}"
        if isinstance(error, Undone):
            self.progress.set(change, Status.FAILED, str(error), undone=True)
            self.progress.note(change, Kind.FAILURE, f"saved, then taken back: {error}")
        elif retry and failures < self.settings.max_attempts:
            due_at = retry_at(self.context, failures, error)
            self.progress.set(change, self.progress.status, reason, failures=failures, due_at=due_at)
            self.progress.note(change, Kind.WAIT, reason, until=due_at)
        else:
            self.progress.set(change, otherwise, reason)
            self.progress.note(change, Kind.UNKNOWN if otherwise is Status.UNKNOWN else Kind.FAILURE, reason)

    def _new_intent(self, past: list[Intent], payload: Json) -> Intent:
        sender, now = self.context.use(Presence).id, self.context.clock.now()
        return Intent(self.progress.key, len(past) + 1, payload, sender, self.claim.token, now)

    def _prepare(self, links: Mapping[str, Resource], past: list[Intent]) -> Json | None:
        """The payload to send, or `None` once it is recorded why there is nothing to send now."""
        try:
            prepared = self.action.prepare(self.context, self.progress.key, links)
            payload = prepared if isinstance(prepared, dict) else {}
            if payload and past and past[-1].sender == intents.SINCE_BACKUP:
                prepared = self.action.find(self.context, Write(past[0].key, payload, past[0].started_at)) or prepared
        except (*INTERRUPTIONS, Obsolete):
            raise
        except Exception as error:
            self.setback(error, "not sent", retry=isinstance(error, RETRYABLE))
            return None
        if isinstance(prepared, dict):
            return prepared
        with self.claim.change() as change:
            if isinstance(prepared, Wait):
                self.defer(change, prepared.reason, change.now + timedelta(seconds=prepared.seconds), on_demand=True)
            else:
                intents.declare(change, intent := self._new_intent(past, payload))
                intents.end(change, intent, Outcome.SAVED, prepared)
                self._sent(change, prepared, Kind.LOOKUP, "already there, so nothing was sent")
        return None

    def _perform(self, past: list[Intent]) -> Resource | Exception:
        if self.context.clock.now() - past[-1].started_at > timedelta(seconds=self.settings.lease_seconds):
            return Transient("the worker was paused for so long that it held the request back")
        try:
            with self.context.span(f"perform {self.action.type}", key=self.progress.key):
                return self.action.perform(self.context, intents.as_write(past))
        except Exception as error:
            return error

    def _record(self, intent: Intent, result: Resource | Exception, is_repeat: bool) -> None:
        """Store the reply. The intent takes it even if the claim is gone, so that the new owner learns of it."""
        with ledger.change(self.context) as change:
            is_held = self.claim.is_held(change)
            if isinstance(result, Resource):
                intents.end(change, intent, Outcome.SAVED, result)
            else:
                intents.end(change, intent, Outcome.NOT_SAVED if _saved_nothing(result) else Outcome.UNKNOWN)
            if interval := self.action.interval(self.context):
                asked = min(getattr(result, "retry_after", None) or 0, LONGEST_SHARED_PAUSE)
                pacing.hold(self.context, change.connection, self._rate_limit, max(interval, asked))
            if is_held and isinstance(result, Resource):
                self._sent(change, result, Kind.WRITE, "sent")
            elif is_held and isinstance(result, Exception):
                self._unsent(change, result, is_repeat)
        if not is_held:
            raise ClaimLost

    def _sent(self, change: Change, resource: Resource, kind: Kind, how: str) -> None:
        self.progress.set(change, Status.SENT, resource=asdict(resource), failures=0)
        self.progress.note(change, kind, f"{how} ({resource.id})", id=resource.id, url=resource.url)

    def _unsent(self, change: Change, error: Exception, is_repeat: bool) -> None:
        progress, reason = self.progress, describe(self.context, error)
        later = retry_at(self.context, progress.attempts, error)
        if not _saved_nothing(error):
            progress.set(change, Status.SENDING, f"no clear reply: {reason}", due_at=later if is_repeat else None)
            progress.note(change, Kind.UNKNOWN, progress.reason)
            return
        progress.note(change, Kind.REFUSAL, reason)
        if is_repeat:
            # Refusing the repeat says nothing about the first request.
            progress.set(change, Status.SENDING, reason, due_at=later)
        elif isinstance(error, Transient) and progress.attempts < self.settings.max_attempts:
            progress.set(change, Status.PLANNED, reason, due_at=later)
        else:
            progress.set(change, Status.FAILED, reason)

    def _not_found(self, change: Change, past: list[Intent], looked_at: datetime) -> None:
        """Absence counts only once no request under this key can still arrive."""
        progress, lease = self.progress, timedelta(seconds=self.settings.lease_seconds)
        if silent := next((intent for intent in past if intent.outcome is None), None):
            reason = f"not there, but worker {silent.sender} went silent and may still send it"
            if looked_at < silent.started_at + LEASES_OF_PATIENCE * lease:
                progress.set(change, Status.SENDING, reason, due_at=looked_at + lease / 2, failures=0)
            else:
                progress.set(change, Status.UNKNOWN, reason)
            return progress.note(change, Kind.LOOKUP, reason)
        settle = timedelta(seconds=self.settings.settle_seconds)
        lost = [intent.ended_at for intent in past if intent.outcome == Outcome.UNKNOWN and intent.ended_at]
        if lost and looked_at < max(lost) + settle:
            reason = "not there yet; waiting until the request can no longer arrive"
            progress.set(change, Status.SENDING, reason, due_at=max(lost) + settle, failures=0)
        elif progress.attempts < self.settings.max_attempts:
            intents.rule_out(change, progress.key)
            progress.set(change, Status.PLANNED, "it was never saved, so it will be sent again", failures=0)
        else:
            intents.rule_out(change, progress.key)
            progress.set(change, Status.FAILED, f"{progress.app} saved none of {progress.attempts} attempts")
        return progress.note(change, Kind.LOOKUP, progress.reason)

    def _skip(self, earlier: Resource) -> None:
        with self.claim.change() as change:
            self.progress.note(change, Kind.SKIP, f"already written ({earlier.id})", id=earlier.id, url=earlier.url)
            if self.progress.resource is None:
                self.progress.set(change, Status.SENT, resource=asdict(earlier), failures=0)


def _saved_nothing(error: Exception) -> bool:
    return isinstance(error, Transient | Refused)
