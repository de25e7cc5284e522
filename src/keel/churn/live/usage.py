"""Seat counts from SQL or PostHog, as the book's usage."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date

from keel.apps import posthog, usage_sql
from keel.apps.reading import BRIEF, PATIENT, SeatCount
from keel.churn.book.live import save_live
from keel.churn.book.records import Account, Reading, Usage
from keel.churn.book.store import all_accounts
from keel.churn.live.directory import Directory, RecentDirectory, domain_of, ids_of
from keel.churn.live.results import Remark, SourceRead
from keel.runtime.context import Context

Series = dict[str, dict[date, float]]


class UsageSource(ABC):
    name: str

    @abstractmethod
    def seats(self, context: Context, keys: Sequence[str] | None) -> Iterable[SeatCount]:
        """Every reading, or those under these lower-case keys."""

    def url(self, context: Context, key: str) -> str | None:
        return None

    def read_book(self, context: Context, tick: Callable[[], None]) -> SourceRead:
        series = _by_key(self.seats(context, None), tick)
        return self._store(context, series, Directory(all_accounts(context)), only=None)

    def read_account(self, context: Context, account: Account) -> SourceRead:
        keys = [key.lower() for key in (*ids_of(account), domain_of(account)) if key]
        series = _by_key(self.seats(context, keys), lambda: None)
        return self._store(context, series, context.use(RecentDirectory).around(account), only=account.id)

    def _store(self, context: Context, series: Series, directory: Directory, only: str | None) -> SourceRead:
        read_at = context.clock.now()
        usage: dict[str, Usage] = {}
        unmatched = []
        # If an account has readings under two keys, adding them could count people twice: the freshest stands.
        for key in sorted(series, key=lambda key: (max(series[key]), key), reverse=True):
            match, url = directory.match(ids=[key], domains=[key]), self.url(context, key)
            if not (account_id := match.account_id):
                unmatched.append(Remark(key, key, match.problem, url))
            elif account_id in usage:
                unmatched.append(Remark(key, key, f"{account_id} has usage under another key too", url))
            elif only in (None, account_id):
                readings = tuple(Reading(*each) for each in sorted(series[key].items()))
                usage[account_id] = Usage(account_id=account_id, readings=readings, url=url, read_at=read_at)
        save_live(context, self.name, usage=list(usage.values()), only=only)
        records = {"accounts": len(usage), "readings": sum(len(each.readings) for each in usage.values())}
        return SourceRead(self.name, read_at, records, tuple(unmatched))


class SqlSource(UsageSource):
    name = "sql"

    def seats(self, context: Context, keys: Sequence[str] | None) -> Iterable[SeatCount]:
        return usage_sql.read_seats(context, keys)


class PostHogSource(UsageSource):
    name = "posthog"

    def seats(self, context: Context, keys: Sequence[str] | None) -> Iterable[SeatCount]:
        return posthog.read_seats(context, BRIEF if keys else PATIENT, keys)

    def url(self, context: Context, key: str) -> str:
        return posthog.group_url(context, key)


def _by_key(counts: Iterable[SeatCount], tick: Callable[[], None]) -> Series:
    """Of several readings on one day, the highest."""
    series: Series = defaultdict(dict)
    for key, day, seats in counts:
        series[key][day] = max(seats, series[key].get(day, 0))
        tick()
    return series
