"""What every step of a round works with."""

from typing import NamedTuple

from spamfilter.accounts.history.acts import Act
from spamfilter.accounts.rounds.fetching import Fetcher
from spamfilter.accounts.rounds.report import Progress, Report
from spamfilter.accounts.rounds.state import State
from spamfilter.engine.spam_filter import SpamFilter


class Context(NamedTuple):
    spam_filter: SpamFilter
    state: State
    fetcher: Fetcher
    report: Report
    act: Act
    """What goes into the history."""
    progress: Progress
    dry_run: bool
    """The state is a scratch copy, and neither the mail nor the model may be changed."""


class Step:
    """The base of each part of a round, which has the context as its own attributes."""

    def __init__(self, context: Context) -> None:
        self._spam_filter, self._state = context.spam_filter, context.state
        self._fetcher, self._report, self._act = context.fetcher, context.report, context.act
        self._progress, self._dry_run = context.progress, context.dry_run
