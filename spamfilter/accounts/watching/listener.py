"""Wait in a thread for one inbox to change."""

import threading
from contextlib import closing

from spamfilter.config import Config
from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes import open_mailbox

_QUIET_SECONDS = 3600


class Listener(threading.Thread):
    """Sets `news` at each change, and ends at a fault or when `stop` is set."""

    def __init__(self, inbox: str, home: str, config: Config, news: threading.Event) -> None:
        super().__init__(daemon=True)
        self._inbox, self._home, self._config, self._news = inbox, home, config, news
        self.stop = threading.Event()
        self.fault = ""

    def run(self) -> None:
        try:
            with (
                open_mailbox(self._inbox, self._home, self._config) as mailbox,
                closing(mailbox.changes(self.stop, _QUIET_SECONDS)) as changes,
            ):
                for _ in filter(None, changes):
                    self._news.set()
        except (SpamfilterError, OSError) as error:
            self.fault = str(error)
            self._news.set()
