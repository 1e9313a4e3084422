"""T-SQL's transactions, of which only the outermost is real."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.tsql.errors import failure

if TYPE_CHECKING:
    from factory.connectors.databases.session import Session


class Transactions:
    def __init__(self, session: "Session", on_rollback: Callable[[], None] = lambda: None) -> None:
        self.session = session
        self.on_rollback = on_rollback
        self.count = 0
        self.is_doomed = False
        # The name and the session's depth of the transaction, and then of each savepoint.
        self._marks: list[tuple[str, int]] = []

    @property
    def state(self) -> int:
        return -1 if self.is_doomed else int(self.count > 0)

    def begin(self, name: str) -> None:
        if not self.count:
            self._mark(name)
        self.count += 1

    def save(self, name: str) -> None:
        if not self.count:
            raise failure(628, "Cannot issue SAVE TRANSACTION when there is no active transaction.")
        self.require_sound()
        self._mark(name)

    def _mark(self, name: str) -> None:
        depth = self.session.depth
        self.session.begin()
        self._marks.append((name, depth))

    def commit(self) -> None:
        if not self.count:
            raise failure(3902, "COMMIT has no BEGIN TRANSACTION before it.")
        self.require_sound()
        self.count -= 1
        while not self.count and self._marks:
            self._marks.pop()
            self.session.commit()

    def roll_back(self, name: str = "") -> None:
        if not self.count:
            raise failure(3903, "ROLLBACK has no BEGIN TRANSACTION before it.")
        named = [n for n, (each, _) in enumerate(self._marks) if each == name] if name else [0]
        if not named:
            raise failure(
                6401, f"Cannot roll back {name}: no transaction or savepoint has that name."
            )
        if at := named[-1]:
            self.require_sound()
        self.session.roll_back(self._marks[at][1])
        del self._marks[at:]
        if at:
            self._mark(name)
        else:
            self.count, self.is_doomed = 0, False
        self.on_rollback()

    def require_sound(self) -> None:
        if self.is_doomed:
            raise failure(
                3930,
                "The current transaction cannot be committed and cannot support operations that "
                "write to the log file. Roll back the transaction.",
            )

    def finish(self) -> SqlError | None:
        """Undoes what a script has left open."""
        if not self.count:
            return None
        self.roll_back()
        return SqlError("The script began a transaction and did not commit it: it was undone.")
