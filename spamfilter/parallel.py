"""Spread batches over worker processes, and give back their answers in order."""

import fcntl
import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, cycle, islice
from typing import Any, BinaryIO, Generic, TypeVar

from spamfilter.errors import SpamfilterError

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")

# One process reads the mail, and it cannot feed more workers than this.
CORES = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2, 8)
# Fewer batches than this are done sooner than workers can start.
_BATCHES_FOR_WORKERS = 4
# A larger batch shares more of its tokens, but its arrays fall out of the processor's cache.
_BATCH_MESSAGES = 512
_BATCH_BYTES = 1024 * 1024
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
    workers: int,
    before_fork: Callable[[], object] = lambda: None,
) -> Iterator[Answer]:
    """Like `map`. Workers are forked, so they see whatever `work` can see, as it then stands."""
    jobs = iter(jobs)
    first = list(islice(jobs, _BATCHES_FOR_WORKERS if workers > 1 else 0))
    jobs = chain(first, jobs)
    if len(first) < _BATCHES_FOR_WORKERS:
        yield from map(work, jobs)
        return
    del first
    before_fork()
    pool: list[_Worker[Batch, Answer]] = []
    try:
        # One extra keeps every core busy while another waits its turn to answer.
        for _ in range(workers + 1):
            pool.append(_Worker(work))
        # A worker holds one job at a time, so neither side can block the other while it writes.
        busy: deque[_Worker[Batch, Answer]] = deque()
        for worker, job in zip(cycle(pool), jobs):
            answers = [busy.popleft().receive()] if len(busy) == len(pool) else []
            worker.send(job)
            busy.append(worker)
            yield from answers
        yield from (worker.receive() for worker in busy)
    finally:
        for worker in pool:
            worker.hang_up()
        for worker in pool:
            os.waitpid(worker.process, 0)


class _Worker(Generic[Batch, Answer]):
    def __init__(self, work: Callable[[Batch], Answer]) -> None:
        jobs, self._jobs = _pipe()
        self._answers, answers = _pipe()
        _WORKERS.add(self)
        self.process = os.fork()
        if self.process:
            jobs.close()
            answers.close()
            return
        try:
            # With these closed, each sees the end of its pipe when the parent hangs up or dies.
            # By number, since another thread may have held a file's lock at the fork.
            for worker in _WORKERS:
                os.close(worker._jobs.fileno())
                os.close(worker._answers.fileno())
            while True:
                job = pickle.load(jobs)
                try:
                    _write(answers, work(job))
                except Exception as error:
                    _write(answers, error)
        finally:
            os._exit(0)

    def send(self, job: Batch) -> None:
        # If the worker is gone, `receive` will say so.
        with suppress(BrokenPipeError):
            _write(self._jobs, job)

    def receive(self) -> Answer:
        try:
            answer: Answer = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError) as error:
            raise SpamfilterError("A worker was killed, perhaps for lack of memory.") from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def hang_up(self) -> None:
        _WORKERS.discard(self)
        self._answers.close()
        with suppress(BrokenPipeError):
            self._jobs.close()


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    reader, writer = os.pipe()
    # Where Linux allows it, a whole batch fits in the pipe and neither side waits for the other.
    with suppress(AttributeError, OSError):
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _BATCH_BYTES)
    return open(reader, "rb"), open(writer, "wb")


def _write(pipe: BinaryIO, value: object) -> None:
    pipe.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    pipe.flush()
