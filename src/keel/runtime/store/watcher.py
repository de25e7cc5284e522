"""A cheap way for an idle worker to ask whether anything has been committed."""

from typing import Any

from keel.runtime.store.database import Database


class Watcher:
    """It asks through the driver, on a connection of its own: the pool and SQLAlchemy cost more than the question."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._query = "PRAGMA data_version" if database.is_sqlite else "SELECT pg_current_snapshot()"
        self._driver: Any = None
        self._seen: object = None

    def has_changed(self) -> bool:
        """Since the last time of asking. True also when it cannot tell."""
        self._driver = self._driver or self._connect()
        earlier, self._seen = self._seen, None
        try:
            self._seen = self._driver.execute(self._query).fetchall()
        except self._database.engine.dialect.loaded_dbapi.Error:
            self.close()
            return True
        return bool(self._seen != earlier)

    def close(self) -> None:
        if self._driver:
            self._driver.close()
        self._driver = None

    def _connect(self) -> Any:
        pooled = self._database.engine.raw_connection()
        driver: Any = pooled.driver_connection
        pooled.detach()
        if not self._database.is_sqlite:
            driver.autocommit = True
        return driver
