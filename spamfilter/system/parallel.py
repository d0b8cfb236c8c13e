"""Share batches between this process and forked workers, and give back the answers in order.

The standard process pool is only a few percent slower. But its workers outlive a parent that is
killed, and hold its output open, so that whatever reads it waits for ever.
"""

import mmap
import os
import pickle
import select
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, Generic, TypeVar

from spamfilter.errors import SpamfilterError

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")

# One process reads the mail, and it cannot feed more workers than this.
CORES = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2, 8)
# A larger batch shares more of its tokens, but its arrays fall out of the processor's cache.
_BATCH_MESSAGES = 512
_BATCH_BYTES = 2 << 20
# A job goes to a worker in a tray of shared memory, and its answer comes back in the same one.
# A worker needs this many jobs in hand to stay busy, so that is also how far ahead we read.
_TRAYS = 3
_TRAY_BYTES = 3 * _BATCH_BYTES
_START, _DONE, _FAILED = b">", b"+", b"-"
# The workers of every map in progress. A new one inherits their pipes.
_WORKERS: "set[_Worker[Any, Any]]" = set()


def batches(messages: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for raw in messages:
        batch.append(raw)
        size += len(raw)
        if size >= _BATCH_BYTES or len(batch) == _BATCH_MESSAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def ordered_map(
    work: Callable[[Batch], Answer],
    jobs: Iterable[Batch],
    cores: int,
    for_forking: Callable[[], Callable[[Batch], Answer]] | None = None,
) -> Iterator[Answer]:
    """Like `map`. This process does any job that the workers have no room for.

    They are forked, so they see whatever `work` can see, as it then stands. Just before that,
    `for_forking` may give another function to work with.
    """
    jobs = iter(jobs)
    ahead = deque(islice(jobs, _TRAYS if cores > 1 else 0))
    # So few jobs are done sooner than a worker can start.
    if len(ahead) < _TRAYS:
        yield from map(work, chain(ahead, jobs))
        return
    work = for_forking() if for_forking else work
    pool: list[_Worker[Batch, Answer]] = []
    # For each job, the worker that has it, or else its answer.
    begun: deque[_Worker[Batch, Answer] | tuple[Answer]] = deque()

    def oldest_answer() -> Answer:
        oldest = begun.popleft()
        return oldest[0] if isinstance(oldest, tuple) else oldest.receive()

    try:
        for _ in range(cores - 1):
            pool.append(_Worker(work))
        while ahead:
            while begun and (
                isinstance(begun[0], tuple) or begun[0].has_answer() or len(begun) > cores * _TRAYS
            ):
                yield oldest_answer()
            job, worker = ahead.popleft(), min(pool, key=lambda worker: len(worker.jobs))
            # Toward the end the queues shorten, so that all finish together.
            is_sent = len(worker.jobs) <= len(ahead) and worker.send(job)
            begun.append(worker if is_sent else (work(job),))
            ahead.extend(islice(jobs, 1))
        while begun:
            yield oldest_answer()
    finally:
        for worker in pool:
            worker.hang_up()
        for worker in pool:
            # A program that ignores SIGCHLD has no children to wait for.
            with suppress(ChildProcessError):
                os.waitpid(worker.process, 0)


class _Worker(Generic[Batch, Answer]):
    """A process that takes its trays in turn. One byte through a pipe hands a tray over."""

    def __init__(self, work: Callable[[Batch], Answer]) -> None:
        self._work = work
        self._trays = deque(mmap.mmap(-1, _TRAY_BYTES) for _ in range(_TRAYS))
        self.jobs: deque[Batch] = deque()
        orders, self._orders = os.pipe()
        self._reports, reports = os.pipe()
        _WORKERS.add(self)
        self.process = os.fork()
        if not self.process:
            try:
                self._serve(orders, reports)
            finally:
                os._exit(0)
        os.close(orders)
        os.close(reports)

    def send(self, job: Batch) -> bool:
        """Give the worker a job, or say that it is too large. A tray must be free."""
        if not _fill(self._trays[len(self.jobs)], job):
            return False
        self.jobs.append(job)
        # If the worker is gone, `receive` will say so.
        with suppress(BrokenPipeError):
            os.write(self._orders, _START)
        return True

    def has_answer(self) -> bool:
        reports = select.poll()
        reports.register(self._reports)
        return bool(reports.poll(0))

    def receive(self) -> Answer:
        """Wait for the answer to the oldest job."""
        if not (report := os.read(self._reports, 1)):
            raise SpamfilterError("A worker was killed, perhaps for lack of memory.")
        job = self.jobs.popleft()
        self._trays.rotate(-1)
        # Doing a failed job again raises its error here, or gives an answer too large for a tray.
        return pickle.loads(self._trays[-1]) if report == _DONE else self._work(job)

    def hang_up(self) -> None:
        _WORKERS.discard(self)
        os.close(self._orders)
        os.close(self._reports)

    def _serve(self, orders: int, reports: int) -> None:
        # With these closed, each sees the end of its pipe when the parent hangs up or dies.
        for worker in list(_WORKERS):
            worker.hang_up()
            if worker is not self:
                worker._trays.clear()
        while os.read(orders, 1):
            self._trays.rotate(-1)
            tray, is_done = self._trays[-1], False
            with suppress(Exception):
                is_done = _fill(tray, self._work(pickle.loads(tray)))
            os.write(reports, _DONE if is_done else _FAILED)


def _fill(tray: mmap.mmap, value: object) -> bool:
    """Put a value in a tray, or say that it does not fit."""
    tray.seek(0)
    try:
        pickle.dump(value, tray, pickle.HIGHEST_PROTOCOL)
    except ValueError:
        return False
    return True
