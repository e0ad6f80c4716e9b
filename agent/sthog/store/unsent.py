"""Each broker's own place in the event log: the events that it has yet to get."""

from sthog.store.database import Database, Row

MARKED_AT_ONCE = 1000


class Unsent:
    """The events that one matcher owes. Those of a broker that is away wait here, and not in memory."""

    def __init__(self, database: Database, sender: str) -> None:
        self._database, self._sender = database, sender
        self._brokers: list[str] = []

    def serve(self, broker: str) -> None:
        """From now on every event is owed to this broker too."""
        if broker not in self._brokers:
            self._brokers.append(broker)

    def add_after(self, number: int) -> None:
        """The events after this one are ours to send."""
        sql = "INSERT INTO unsent SELECT number, ?, ? FROM events WHERE number > ?"
        for broker in self._brokers:
            self._database.run(sql, broker, self._sender, number)

    def after(self, broker: str, number: int, most: int) -> list[Row]:
        """Number, type and JSON, oldest first."""
        sql = (
            "SELECT number, type, body FROM unsent JOIN events USING (number)"
            " WHERE sender = ? AND broker = ? AND number > ? ORDER BY number LIMIT ?"
        )
        return self._database.run(sql, self._sender, broker, number, most)

    def mark_sent(self, broker: str, numbers: list[int]) -> None:
        for first in range(0, len(numbers), MARKED_AT_ONCE):
            part = numbers[first : first + MARKED_AT_ONCE]
            sql = f"DELETE FROM unsent WHERE broker = ? AND number IN ({', '.join('?' * len(part))})"
            self._database.run(sql, broker, *part)

    def adopt(self, living: list[str]) -> bool:
        """Take over what matchers that are gone owed to the brokers that we serve. Says whether there was any."""
        run, sender, adopted = self._database.run, "", False
        while sender := run("SELECT MIN(sender) FROM unsent WHERE sender > ?", sender)[0][0]:  # no scan of a backlog
            if sender not in living:
                for broker in self._brokers:
                    run("UPDATE unsent SET sender = ? WHERE sender = ? AND broker = ?", self._sender, sender, broker)
                run("DELETE FROM unsent WHERE sender = ?", sender)
                adopted = True
        return adopted
