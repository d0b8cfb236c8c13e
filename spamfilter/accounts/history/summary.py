"""How well the filter has done, by when the mail arrived."""

import sqlite3
import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from spamfilter.accounts.history.database import kept_since, viewing_history
from spamfilter.config import Config
from spamfilter.errors import StoreError

MONTH_DAYS = 30

_TALLY = """
SELECT count(*),
    total(filed_as = 'spam' AND label IS NOT 'ham'),
    total(filed_as != 'spam' AND label IS 'spam'),
    total(filed_as = 'spam' AND label IS 'ham')
FROM messages WHERE met_at >= ? AND met_at < ?
"""


class Tally(NamedTuple):
    mail: int
    caught: int
    """Filed as spam, and not since learned as ham."""
    missed: int
    """Filed as ham or unsure, and since learned as spam."""
    rescued: int
    """Filed as spam, and since learned as ham."""

    def sentence(self) -> str:
        return (
            f"{self.mail:,} message{'s' * (self.mail != 1)}, {self.caught:,} spam caught, "
            f"{self.missed:,} missed, {self.rescued:,} good rescued"
        )


def last_month(home: str, config: Config) -> Tally | None:
    """Return None if no mail was met, or the history cannot be read."""
    now = time.time()
    since = max(now - MONTH_DAYS * 24 * 3600, kept_since(config))
    with suppress(StoreError), viewing_history(home, config) as database:
        tally = _tally(database, since, now + 1)
        return tally if tally.mail else None
    return None


def by_week(home: str, config: Config, since: float, before: float | None) -> dict[date, Tally]:
    """By each week's Monday in local time, from the first week with mail to the last."""
    since, before = max(since, kept_since(config)), float("inf") if before is None else before
    end = "SELECT {}(met_at) FROM messages WHERE met_at >= ? AND met_at < ?"
    with viewing_history(home, config) as database:
        first, last = (
            database.execute(end.format(which), (since, before)).fetchone()[0]
            for which in ("min", "max")
        )
        if first is None:
            return {}
        day = date.fromtimestamp(first)
        monday, weeks = datetime(day.year, day.month, day.day) - timedelta(day.weekday()), {}
        while (start := monday.timestamp()) <= last:
            following = monday + timedelta(weeks=1)
            span = max(start, since), min(following.timestamp(), before)
            weeks[monday.date()] = _tally(database, *span)
            monday = following
    return weeks


def _tally(database: sqlite3.Connection, since: float, before: float) -> Tally:
    return Tally(*map(int, database.execute(_TALLY, (since, before)).fetchone()))
