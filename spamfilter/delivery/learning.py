"""Train in other threads, so that scoring never waits. Waiting lessons share one commit."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from spamfilter.accounts.history.acts import Act
from spamfilter.accounts.history.lessons import LessonLog
from spamfilter.accounts.history.recording import record
from spamfilter.delivery.models import Models
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import StoreUnavailableError
from spamfilter.mailboxes.base import Mail
from spamfilter.message.identity import identity
from spamfilter.results import Change, Label, Learned, Lesson

MAX_LEARNERS = 4
# Behind a long training, requests that queued without end would take every connection.
WAIT_SECONDS = 30
# A mail client waits for no lesson, so these are what stop it from filling the memory.
MAX_WAITING = 10_000
MAX_WAITING_BYTES = 256 << 20

log = logging.getLogger(__name__)


class Order(NamedTuple):
    raw: bytes
    label: Label | None
    """None forgets the message."""
    user: str | None
    """Whose model; None is the site's."""
    teacher: str
    """Who says so; empty for the model's owner."""


class Learners:
    """Each model has one learner at a time, which keeps a teacher's orders in their sequence."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._threads = ThreadPoolExecutor(MAX_LEARNERS)
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[asyncio.Future[str], Order] = {}
        self._waiting_bytes = 0
        self._at_work: set[str | None] = set()

    def submit(self, order: Order) -> asyncio.Future[str]:
        """Queue an order. Its outcome is a word for what happened."""
        if len(self._waiting) >= MAX_WAITING or self._waiting_bytes > MAX_WAITING_BYTES:
            raise StoreUnavailableError("Too many requests are waiting to train.")
        outcome: asyncio.Future[str] = self._loop.create_future()
        self._waiting[outcome] = order
        self._waiting_bytes += len(order.raw)
        self._start(order)
        return outcome

    async def obey(self, order: Order) -> str:
        """Like `submit`, for a client that waits."""
        outcome = self.submit(order)
        await asyncio.wait([outcome], timeout=WAIT_SECONDS)
        if outcome in self._waiting:
            self._take(outcome)
            raise StoreUnavailableError("Too many requests are waiting to train.")
        return await outcome

    async def finish(self) -> None:
        while self._at_work:
            await asyncio.sleep(0.02)
        self._threads.shutdown()

    def _take(self, outcome: asyncio.Future[str]) -> Order:
        order = self._waiting.pop(outcome)
        self._waiting_bytes -= len(order.raw)
        return order

    def _start(self, first: Order) -> None:
        """If a learner is free for this order, give it all that the same teacher has waiting."""
        user, teacher = first.user, first.teacher
        if user in self._at_work or len(self._at_work) >= MAX_LEARNERS:
            return
        self._at_work.add(user)
        outcomes = [
            outcome
            for outcome, order in self._waiting.items()
            if (order.user, order.teacher) == (user, teacher)
        ]
        # The settings in force, so that an edit cannot split training from scoring.
        opener = partial(SpamFilter, self._models.home, user=user, config=self._models.config)
        work = self._loop.run_in_executor(
            self._threads, _obey_all, opener, list(map(self._take, outcomes))
        )
        work.add_done_callback(partial(self._end, user, outcomes))

    def _end(
        self, user: str | None, outcomes: list[asyncio.Future[str]], work: asyncio.Future[list[str]]
    ) -> None:
        for place, outcome in enumerate(outcomes):
            if error := work.exception():
                outcome.set_exception(error)
            else:
                outcome.set_result(work.result()[place])
        self._at_work.remove(user)
        ready = (order for order in self._waiting.values() if order.user not in self._at_work)
        if order := next(ready, None):
            self._start(order)


def _obey_all(opener: "partial[SpamFilter]", orders: list[Order]) -> list[str]:
    outcomes: list[str] = []
    with opener() as spam_filter:
        commit: dict[bytes, Order] = {}
        for order in orders:
            name = identity(order.raw)
            # Told twice in one commit, a message would be given both labels.
            if name in commit:
                outcomes += _obey(spam_filter, commit)
                commit = {}
            commit[name] = order
        return outcomes + _obey(spam_filter, commit)


def _obey(spam_filter: SpamFilter, orders: dict[bytes, Order]) -> list[str]:
    """Carry out one teacher's orders, which are for different messages."""
    teacher = next(iter(orders.values())).teacher
    before = dict(zip(orders, spam_filter.learned(list(orders)), strict=True))
    allowed = {name: order for name, order in orders.items() if _is_allowed(order, before[name])}
    changes = []
    if lessons := [Lesson(raw, label, not teacher) for raw, label, *_ in allowed.values() if label]:
        changes += spam_filter.teach(lessons, teacher=teacher).changes
    if unwanted := [name for name, order in allowed.items() if before[name] and not order.label]:
        changes += spam_filter.restore(dict.fromkeys(unwanted))
    _record(spam_filter, orders, changes)
    after = spam_filter.learned(list(orders))
    return list(map(_outcome, orders.values(), before.values(), after))


def _record(spam_filter: SpamFilter, orders: dict[bytes, Order], changes: list[Change]) -> None:
    first, lessons = next(iter(orders.values())), LessonLog()
    for order in orders.values():
        lessons.note("", "told", Mail(order.raw, source=""), order.raw)
    act = Act("serve", first.user or "", first.teacher)
    lessons.add_to(act, list(orders), changes)
    record(act, spam_filter, partial(log.warning, "%s"))


def _is_allowed(order: Order, learned: Learned | None) -> bool:
    """A user neither overrules the owner's corrections, nor takes back what others taught."""
    if not order.teacher or learned is None or learned.teacher == order.teacher:
        return True
    return learned.standing != "firm" and order.label not in (None, learned.label)


def _outcome(order: Order, before: Learned | None, after: Learned | None) -> str:
    if before is None:
        return "unknown" if order.label is None else "new" if after else "unreadable"
    if after is None:
        return "forgotten"
    if after.label != order.label:
        return "overruled"
    return "known" if before.label == after.label else "relabelled"
