"""The site's model and its users', shared between the daemon's threads."""

import logging
import threading
from collections import OrderedDict
from contextlib import ExitStack

from spamfilter.delivery.reasons import describe_fault, reason_for
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import StoreError, StoreUnavailableError
from spamfilter.results import Label, Result, Status

# Each open SQLite model takes three of the 1,024 descriptors that a process usually gets.
MAX_OPEN_USERS = 128
MAX_USER_BYTES = 300 << 20
# What an open model may hold besides its counts: mostly SQLite's page cache.
OVERHEAD_BYTES = 2 << 20
MAX_LEARNERS = 4
# Behind a long training, requests that queued without end would take every connection.
LEARNER_WAIT_SECONDS = 30

log = logging.getLogger(__name__)


class _UserModel:
    def __init__(self, spam_filter: SpamFilter) -> None:
        self.filter = spam_filter
        self._lock = threading.Lock()
        self.callers = 0
        self.memory_bytes = 0
        self._preloaded = False

    def classify(self, raw: bytes) -> Result | None:
        """Return None while the user has too little training."""
        with self._lock:
            try:
                if self.filter.is_thin():
                    return None
            except StoreUnavailableError:
                if not self._preloaded:
                    raise
            # Redis can go away, so keep all of the model. A file is read as mail needs it.
            if self.filter.config.store and not self._preloaded:
                self.filter.preload()
                self._preloaded = True
            result = self.filter.classify(raw)
            self.memory_bytes = self.filter.memory_bytes + OVERHEAD_BYTES
            return result


class Models:
    def __init__(self, home: str) -> None:
        self._site = SpamFilter(home)
        self._site_lock = threading.Lock()
        self.config = self._site.config
        self._users: OrderedDict[str, _UserModel] = OrderedDict()
        self._users_lock = threading.Lock()
        self._learners = threading.Semaphore(MAX_LEARNERS)
        try:
            self._site.preload()
        except StoreError as error:
            log.warning("mail goes unscored until the model can be read: %s", error)

    def classify(self, raw: bytes, user: str | None) -> Result:
        """Score with the user's model if it has enough training, else the site's. Never raises."""
        try:
            if user and (result := self._classify_as(user, raw)):
                return result
            with self._site_lock:
                return self._site.classify(raw)
        except Exception as error:
            log.error("%s", describe_fault(error))
            return Result.unscored(reason_for(error))

    def tell(self, raw: bytes, label: Label | None, user: str | None) -> str:
        """Learn a message, or with no label forget it. Return the name of what happened."""
        if not self._learners.acquire(timeout=LEARNER_WAIT_SECONDS):
            raise StoreUnavailableError("Too many requests are waiting to train.")
        with ExitStack() as held:
            held.callback(self._learners.release)
            # A filter of its own, so that scoring never waits for training.
            learner = held.enter_context(self._open(user))
            if label is None:
                counts = learner.forget([raw])._asdict()
            else:
                ham, spam = ([raw], []) if label == "ham" else ([], [raw])
                counts = learner.learn(ham, spam)._asdict()
        return next(outcome for outcome, count in counts.items() if count)

    def status(self) -> Status:
        with self._site_lock:
            return self._site.status()

    def _open(self, user: str | None) -> SpamFilter:
        # The settings from start-up, so that an edit cannot split training from scoring.
        return SpamFilter(self._site.home, user=user, config=self.config)

    def _classify_as(self, user: str, raw: bytes) -> Result | None:
        with self._users_lock:
            if user not in self._users:
                self._users[user] = _UserModel(self._open(user))
            self._users.move_to_end(user)
            model = self._users[user]
            model.callers += 1
        try:
            return model.classify(raw)
        except StoreUnavailableError as error:
            log.warning("using the site's model for %s: %s", user, error)
            return None
        finally:
            with self._users_lock:
                model.callers -= 1
                self._close_oldest()

    def _close_oldest(self) -> None:
        """Close idle users' models, least recently used first, until the rest fit the limits."""
        held_bytes = sum(model.memory_bytes for model in self._users.values())
        for user, model in list(self._users.items()):
            if len(self._users) <= MAX_OPEN_USERS and held_bytes <= MAX_USER_BYTES:
                return
            if not model.callers:
                held_bytes -= model.memory_bytes
                del self._users[user]
                model.filter.close()
