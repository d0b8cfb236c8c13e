"""The verdicts of `filter --move-spam-to`, which leaves no stamp for `sync` to know them by."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from types import TracebackType
from typing import NamedTuple, Self

from spamfilter.accounts.database import open_database
from spamfilter.results import Verdict

# Years of anyone's mail, in about 20 MB.
MAX_JUDGEMENTS = 200_000


class Judgement(NamedTuple):
    verdict: Verdict
    mailbox: str
    """The name of the mailbox that the message was left in or put into, if known."""
    answered: bool = False
    """`sync` has since seen the user read or move the message."""


class Judged:
    """The latest judgements. Keep the `with` block open while moving mail: it holds `sync` off."""

    database: sqlite3.Connection

    def __init__(self, home: str) -> None:
        self.home = home
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self.database = self._stack.enter_context(open_database(self.home))
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, traceback)

    def record(self, mailbox_name: str, verdicts: Iterable[tuple[bytes, Verdict]]) -> None:
        """Note verdicts by identity, once the messages are in the named mailbox.

        Call it for a filtered mailbox even with no verdicts, so that `sync` leaves new mail there
        for `filter`. A verdict of spam is never replaced: if that message turns up anywhere else,
        the user has rescued it.
        """
        mailbox = os.fsencode(mailbox_name)
        with self.database as database:
            database.execute("INSERT OR IGNORE INTO filtered VALUES (?)", (mailbox,))
            database.executemany(
                """INSERT INTO judged (identity, verdict, mailbox) VALUES (?, ?, ?)
                ON CONFLICT (identity) DO UPDATE
                SET verdict = excluded.verdict, mailbox = excluded.mailbox, answered = 0
                WHERE verdict != 'spam'
                AND (verdict, mailbox) != (excluded.verdict, excluded.mailbox)""",
                ((identity, verdict, mailbox) for identity, verdict in verdicts),
            )
            database.execute(
                "DELETE FROM judged WHERE sequence <= (SELECT max(sequence) FROM judged) - ?",
                (MAX_JUDGEMENTS,),
            )

    def lookup(self, identities: Sequence[bytes]) -> list[Judgement | None]:
        """Return what was recorded, except that mail which `sync` last met among spam is spam.

        Whoever had filed it there, `filter` must take it as rescued if it turns up in an inbox.
        """
        query = "SELECT 1 FROM messages WHERE identity = ? AND label = 'spam'"
        return [
            Judgement("spam", "")
            if not (judgement and judgement.verdict == "spam")
            and self.database.execute(query, (identity,)).fetchone()
            else judgement
            for identity, judgement in zip(identities, self.recorded(identities), strict=True)
        ]

    def recorded(self, identities: Iterable[bytes]) -> list[Judgement | None]:
        query = "SELECT verdict, mailbox, answered FROM judged WHERE identity = ?"
        rows = (self.database.execute(query, (identity,)).fetchone() for identity in identities)
        return [row and Judgement(row[0], os.fsdecode(row[1]), bool(row[2])) for row in rows]

    def mark_answered(self, identities: Iterable[bytes]) -> None:
        """Note that these are no longer guesses. The caller commits."""
        self.database.executemany(
            "UPDATE judged SET answered = 1 WHERE identity = ?", zip(identities)
        )

    def settled_ham(self, mailbox_name: str) -> dict[str, bytes]:
        """Return the identity, by key, of each message that `sync` has taken for ham there."""
        rows = self.database.execute(
            """SELECT key, identity FROM folders JOIN copies ON folder = id
            JOIN messages USING (identity)
            WHERE name = ? AND stage != 'waiting' AND messages.label = 'ham' """,
            (os.fsencode(mailbox_name),),
        )
        return {os.fsdecode(key): identity for key, identity in rows}

    def filtered_mailboxes(self) -> set[str]:
        """Name every mailbox that `filter` has worked on."""
        return {os.fsdecode(name) for (name,) in self.database.execute("SELECT * FROM filtered")}
