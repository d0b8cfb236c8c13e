"""Give each account a follower, and start them afresh whenever they may be out of date."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from spamfilter.accounts.register import ACCOUNTS_NAME, load_accounts, select_accounts
from spamfilter.accounts.rounds.report import Report
from spamfilter.accounts.watching.follower import Follower, Shared
from spamfilter.accounts.watching.presence import as_the_watcher
from spamfilter.accounts.watching.turns import Turns
from spamfilter.config import CONFIG_NAME, load_config
from spamfilter.errors import ConfigError
from spamfilter.mailboxes.imap.address import parse_address
from spamfilter.mailboxes.imap.passwords import find_secret

TICK_SECONDS = 0.5
# After a tick this long the computer has slept, and its connections may be dead without a sign.
SLEEP_SECONDS = 30.0
# How long a stop waits for a round to finish, and then for the followers to end.
GRACE_SECONDS = 2.0

log = logging.getLogger(__name__)


class Watcher:
    """Serves the accounts that are named in `only`, or all. Run it in the main thread."""

    def __init__(self, home: str, only: Sequence[str], show: Callable[[str, Report], None]) -> None:
        self._home, self._only, self._show = home, only, show
        self._turns = Turns()
        self._followers: list[Follower] = []
        self._is_stopping = False

    def stop(self) -> None:
        """Have `run` return. This takes no lock, so a signal handler may call it."""
        self._is_stopping = True

    def run(self) -> None:
        with as_the_watcher(self._home):
            settings = self._read_settings()
            self._ask_for_passwords()
            self._start()
            try:
                while not self._is_stopping:
                    before = time.time()
                    time.sleep(TICK_SECONDS)
                    has_slept = time.time() - before > SLEEP_SECONDS
                    earlier, settings = settings, self._read_settings()
                    if has_slept or settings != earlier:
                        self._restart()
            finally:
                self._dismiss()

    def _read_settings(self) -> list[bytes]:
        texts = []
        for name in (ACCOUNTS_NAME, CONFIG_NAME):
            with suppress(OSError), open(os.path.join(self._home, name), "rb") as file:
                texts.append(file.read())
        return texts

    def _ask_for_passwords(self) -> None:
        """Only the main thread may ask. Any that is still missing is for its follower to report."""
        config = load_config(self._home)
        accounts = select_accounts(load_accounts(self._home), self._only) if os.isatty(0) else []
        for address in (address for account in accounts for address in account.servers()):
            with suppress(ConfigError):
                find_secret(parse_address(address)[0], config)

    def _start(self) -> None:
        shared = Shared(self._home, load_config(self._home), self._turns, self._show)
        accounts = select_accounts(load_accounts(self._home), self._only)
        self._dismiss()
        self._followers = [Follower(account, shared) for account in accounts]
        log.info("Watching %s.", ", ".join(each.name for each in accounts) or "no account")
        for follower in self._followers:
            follower.start()

    def _restart(self) -> None:
        try:
            self._start()
        except ConfigError as error:
            log.warning("%s", error)

    def _dismiss(self) -> None:
        """Let a round that is in progress finish if it can. The next mends one that cannot."""
        for follower in self._followers:
            follower.stop()
        self._turns.wait_until_free(GRACE_SECONDS)
        for follower in self._followers:
            follower.call_off()
        deadline = time.monotonic() + GRACE_SECONDS
        for follower in self._followers:
            follower.join(max(deadline - time.monotonic(), 0))
