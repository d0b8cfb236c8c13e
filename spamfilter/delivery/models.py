"""The site's model and its users', as the daemon keeps them open for scoring."""

import logging
from collections import OrderedDict
from collections.abc import Sequence

from spamfilter.config import Config, load_config
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import StoreError, StoreUnavailableError
from spamfilter.message.fields import Fields
from spamfilter.results import Result, Status

# Each open SQLite model takes three of the 1,024 descriptors that a process usually gets.
MAX_OPEN_USERS = 128
MAX_USER_BYTES = 300 << 20
# What an open model may hold besides its counts: mostly SQLite's page cache.
OVERHEAD_BYTES = 2 << 20

log = logging.getLogger(__name__)


class Models:
    def __init__(self, home: str) -> None:
        self.home = home
        self._site = SpamFilter(home)
        self._users: OrderedDict[str, SpamFilter] = OrderedDict()
        self._user_bytes: dict[str, int] = {}
        try:
            self._site.preload()
        except StoreError as error:
            log.warning("mail goes unscored until the model can be read: %s", error)

    @property
    def config(self) -> Config:
        return self._site.config

    def reload(self) -> None:
        """Read the home folder's settings again. A fault leaves the old ones in force."""
        config = load_config(self.home)
        if config.store == self.config.store:
            # The counts stay, since Redis may be out of reach just now.
            for spam_filter in (self._site, *self._users.values()):
                spam_filter.reload(config)
            return
        site = SpamFilter(self.home, config=config)
        site.preload()
        while self._users:
            self._close_oldest()
        self._site.close()
        self._site = site

    def classify(self, batch: Sequence[Fields], user: str | None) -> list[Result]:
        if user:
            try:
                return self._classify_as(user, batch)
            except StoreUnavailableError as error:
                log.warning("using the site's model for %s: %s", user, error)
                return self._site.with_lists_of(user).classify_read(batch)
        return self._site.classify_read(batch)

    def status(self) -> Status:
        return self._site.status()

    def _classify_as(self, user: str, batch: Sequence[Fields]) -> list[Result]:
        if user not in self._users:
            spam_filter = self._site.for_user(user)
            # Redis can go away, so keep all of the model. A file is read as mail needs it.
            if self.config.store:
                spam_filter.preload()
            self._users[user] = spam_filter
        self._users.move_to_end(user)
        try:
            return self._users[user].classify_read(batch)
        finally:
            self._user_bytes[user] = self._users[user].memory_bytes + OVERHEAD_BYTES
            while (
                len(self._users) > MAX_OPEN_USERS or sum(self._user_bytes.values()) > MAX_USER_BYTES
            ):
                self._close_oldest()

    def _close_oldest(self) -> None:
        user, spam_filter = self._users.popitem(last=False)
        del self._user_bytes[user]
        spam_filter.close()
