"""SQLite connections that wait their turn, where Airflow's own fail with "database is locked"."""

import sqlite3
from typing import Any, Self


class _Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        # Creating a backfill reads and then writes inside a savepoint. If the scheduler writes in between,
        # SQLite refuses at once, whatever the timeout. With the write lock taken first, it waits.
        if sql.startswith("SAVEPOINT") and not self.connection.in_transaction:
            super().execute("BEGIN IMMEDIATE")
        return super().execute(sql, parameters)


class _Connection(sqlite3.Connection):
    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)


CONNECT_ARGS = {"factory": _Connection, "timeout": 60}
