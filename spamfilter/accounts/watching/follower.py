"""Serve one account for as long as the watcher runs."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from spamfilter.accounts.register import Account
from spamfilter.accounts.rounds.database import open_state
from spamfilter.accounts.rounds.report import Report
from spamfilter.accounts.rounds.round import open_round
from spamfilter.accounts.watching.listener import Listener
from spamfilter.accounts.watching.turns import Turns
from spamfilter.config import Config
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import MailboxError, SpamfilterError
from spamfilter.mailboxes import (
    ACCOUNT_ERRORS,
    CalledOffError,
    Mailbox,
    ServerUnavailableError,
    open_mailbox,
)

# How often the inbox, Junk and Unsure are asked whether they have changed.
LOOK_SECONDS = 20.0
# Labels also ripen with time, so a round is played this often whatever happens.
ROUND_SECONDS = 300.0
# New mail waits while old mail is downloaded, so a round takes little of that.
BACKLOG_MESSAGES = 250
# How long new mail waits for another account's round before calling it off.
PATIENCE_SECONDS = 1.0
# A slow account beside a busy one gets this long in peace, once it is a whole round behind.
SAFE_SECONDS = 60.0
FIRST_PAUSE_SECONDS = 1.0
MAX_OFFLINE_PAUSE_SECONDS = 60.0
# A listener notices a stop sooner than this, unless its server is gone.
_LISTENER_END_SECONDS = 1.0

log = logging.getLogger(__name__)


class Shared(NamedTuple):
    home: str
    config: Config
    turns: Turns
    show: Callable[[str, Report], None]
    """Is given the account's name and the report of each round."""


class Follower(threading.Thread):
    """Logs in and looks for changes out of turn, so that a dead server holds up no other."""

    def __init__(self, account: Account, shared: Shared) -> None:
        super().__init__(daemon=True)
        self._account, self._shared = account, shared
        self._stopping, self._news = threading.Event(), threading.Event()
        self._servers: list[Mailbox] = []
        self._listener: Listener | None = None
        self._listen_at = self._round_at = -math.inf
        self._versions: list[str | None] = []
        self._postponed = 0
        self._patience_seconds = PATIENCE_SECONDS
        self._behind_since = math.inf
        self._pause_seconds = 0.0
        self._troubles: set[str] = set()
        self._remarks: set[str] = set()

    def stop(self) -> None:
        """Begin no further round."""
        self._stopping.set()
        self._news.set()

    def call_off(self) -> None:
        for server in self._servers:
            server.call_off()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._follow()
            except CalledOffError:
                # Or two slow accounts would call each other off for ever.
                self._patience_seconds *= 2
                self._behind_since = min(self._behind_since, time.monotonic())
            except Exception as error:  # Even a bug must not end the sorting for good.
                self._fail(error)

    def _follow(self) -> None:
        """Serve the account until it fails. Its rounds share the connection that is held here."""
        home, config = self._shared.home, self._shared.config
        self._listen_at = self._round_at = -math.inf
        with ExitStack() as stack:
            stack.callback(self._stop_listening)
            self._servers = [
                stack.enter_context(open_mailbox(address, home, config))
                for address in self._account.servers()
            ]
            while not self._stopping.is_set():
                self._news.clear()
                for server in self._servers:
                    server.reach()
                versions = list(map(self._version, self._busy_folders()))
                self._listen()
                has_changed = versions != self._versions or None in versions
                if has_changed or time.monotonic() >= self._round_at:
                    self._play(has_changed)
                    self._versions = versions
                if not self._stopping.is_set():
                    self._news.wait(min(LOOK_SECONDS, self._round_at - time.monotonic()))

    def _busy_folders(self) -> list[str]:
        """Whatever a person moves in order to correct us leaves or enters one of these."""
        return [name for name, place in self._account.places() if place != "archive"]

    def _version(self, folder: str) -> str | None:
        try:
            with open_mailbox(folder, self._shared.home, self._shared.config) as mailbox:
                return mailbox.version()
        except ACCOUNT_ERRORS:
            raise
        except (MailboxError, OSError):
            return "unreadable"  # The round says why, and serves the other folders.

    def _listen(self) -> None:
        old, inbox = self._listener, self._account.inbox
        if not inbox or (old and old.is_alive()) or time.monotonic() < self._listen_at:
            return
        if old:
            self._remark([f"Looking for mail only every {LOOK_SECONDS:g} s for now. {old.fault}"])
        self._listen_at = time.monotonic() + LOOK_SECONDS
        self._listener = Listener(inbox, self._shared.home, self._shared.config, self._news)
        self._listener.start()

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.stop.set()
            self._listener.join(_LISTENER_END_SECONDS)
        self._listener = None

    def _play(self, has_changed: bool) -> None:
        home, config, turns, show = self._shared
        name = self._account.name
        is_starved = time.monotonic() - self._behind_since > ROUND_SECONDS
        if is_starved:
            self._behind_since = math.inf
        with turns.take(
            lambda: has_changed or self._news.is_set(),
            self._patience_seconds,
            self.call_off,
            SAFE_SECONDS if is_starved else 0,
        ):
            if self._stopping.is_set():
                return
            # It has no workers, because forking is not safe beside threads.
            with (
                SpamFilter(home, config=config) as spam_filter,
                open_round(spam_filter, backlog=BACKLOG_MESSAGES) as round,
            ):
                report = round.serve(sort=True, only=[name])
            show(name, report)
        self._patience_seconds, self._behind_since = PATIENCE_SECONDS, math.inf
        self._remark(report.remarks)
        for problem in report.problems.values():
            if isinstance(problem, ACCOUNT_ERRORS):
                raise problem
        self._round_at = time.monotonic() + self._rest_after(report)

    def _rest_after(self, report: Report) -> float:
        is_catching_up = 0 < report.postponed != self._postponed
        self._postponed = report.postponed
        if report.problems:
            self._complain(report.problems.values())
            return self._longer_pause(ROUND_SECONDS)
        if self._troubles:
            log.warning("%s: working again.", self._account.name)
        self._troubles.clear()
        self._pause_seconds = 0.0
        return LOOK_SECONDS if is_catching_up else ROUND_SECONDS

    def _fail(self, error: Exception) -> None:
        if self._stopping.is_set():
            return
        self._complain([error])
        with (
            suppress(SpamfilterError, OSError),
            self._shared.turns.take(),
            open_state(self._shared.home) as state,
        ):
            state.note_round(self._account.name, str(error) or repr(error))
            state.commit()
        is_offline = isinstance(error, ServerUnavailableError)
        longest = MAX_OFFLINE_PAUSE_SECONDS if is_offline else ROUND_SECONDS
        self._stopping.wait(self._longer_pause(longest))

    def _longer_pause(self, longest: float) -> float:
        self._pause_seconds = min(2 * self._pause_seconds or FIRST_PAUSE_SECONDS, longest)
        return self._pause_seconds

    def _complain(self, errors: Iterable[Exception]) -> None:
        """Name each trouble once, until the account works again."""
        for error in errors:
            # One outage comes in many words: refused, reset, timed out.
            trouble = type(error).__name__ if isinstance(error, ACCOUNT_ERRORS) else str(error)
            if trouble not in self._troubles:
                self._troubles.add(trouble)
                bug = None if isinstance(error, SpamfilterError | OSError) else error
                log.warning("%s: %s", self._account.name, error, exc_info=bug)

    def _remark(self, remarks: Iterable[str]) -> None:
        for remark in remarks:
            if remark not in self._remarks:
                self._remarks.add(remark)
                log.warning("%s: %s", self._account.name, remark)
