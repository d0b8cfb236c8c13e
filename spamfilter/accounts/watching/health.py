"""How each account's rounds have gone. Reading this waits for no round, and loads no model."""

import time
from typing import NamedTuple

from spamfilter.accounts.rounds.database import current_accounts, view_state
from spamfilter.accounts.rounds.state import Health


class AccountHealth(NamedTuple):
    """Times are Unix times."""

    name: str
    last_good_round: int | None
    last_failed_round: int | None
    last_error: str | None

    @property
    def is_failing(self) -> bool:
        return (self.last_failed_round or 0) > (self.last_good_round or 0)

    @property
    def last_round(self) -> int:
        return max(self.last_good_round or 0, self.last_failed_round or 0)


def account_health(home: str) -> list[AccountHealth]:
    if not (accounts := current_accounts(home)):
        return []
    with view_state(home) as state:
        known = state.health()
    rows = ((account.name, known.get(account.name, Health(None, None, ""))) for account in accounts)
    return [
        AccountHealth(name, row.good_at, row.failed_at, row.error or None) for name, row in rows
    ]


def ago(moment: int | None) -> str:
    if not moment:
        return "never"
    seconds = time.time() - moment
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit} ago"
    return "a minute ago" if seconds >= 60 else "just now"
