"""`spamfilter run --watch`: its signals and its log."""

import logging
import signal
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from spamfilter.accounts.rounds.report import Report
from spamfilter.accounts.watching.watcher import Watcher
from spamfilter.cli.rounds import require_accounts
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.system.display import printable
from spamfilter.system.home import make_home

log = logging.getLogger(__name__)


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        """A server's words and a folder's name must not reach the terminal as commands."""
        return printable(super().formatMessage(record))


def watch_accounts(home: str, only: Sequence[str]) -> None:
    require_accounts(home)
    make_home(home)
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    ours = logging.getLogger("spamfilter")
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    with SpamFilter(home) as spam_filter:
        if advice := spam_filter.status().advice:
            log.warning("%s", advice)
    watcher = Watcher(home, only, _show_round)
    signal.signal(signal.SIGTERM, lambda *_: watcher.stop())
    with suppress(KeyboardInterrupt):
        watcher.run()
    log.info("Stopped.")


def _show_round(account: str, report: Report) -> None:
    """Say what changed, in counts: a system's log is no place for subjects."""
    moved = Counter(each.result.verdict for each in report.moved)
    done = [f"moved {count:,} {verdict}" for verdict, count in moved.items()]
    done += (f"learned {count:,} {label}" for label, count in report.learned.items())
    if done:
        log.info("%s: %s.", account, ", ".join(done))
