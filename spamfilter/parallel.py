"""Spread batches over worker processes, and give back their answers in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, cycle, islice
from typing import TYPE_CHECKING, TypeVar

from spamfilter.errors import SpamfilterError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")

# One process reads the mail, and it cannot feed more workers than this.
CORES = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 2, 8)
# Fewer batches than this are done sooner than workers can start.
_BATCHES_FOR_WORKERS = 4
# Arrays for a batch of this size stay in the processor's cache.
_BATCH_MESSAGES = 256
_BATCH_BYTES = 1024 * 1024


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
    pipes: dict[int, Connection] = {}
    try:
        for _ in range(workers):
            _start_worker(work, pipes)
        # A worker holds one job at a time, so neither side can block the other while it writes.
        busy: deque[Connection] = deque()
        for pipe, job in zip(cycle(pipes.values()), jobs):
            answers: list[Answer] = [_receive(busy.popleft())] if len(busy) == workers else []
            pipe.send(job)
            busy.append(pipe)
            yield from answers
        yield from map(_receive, busy)
    finally:
        for process, pipe in pipes.items():
            pipe.close()
            os.waitpid(process, 0)


def _start_worker(work: Callable[[Batch], Answer], pipes: "dict[int, Connection]") -> None:
    from multiprocessing.connection import Pipe

    ours, theirs = Pipe()
    if process := os.fork():
        theirs.close()
        pipes[process] = ours
        return
    try:
        # With these closed, the worker sees the end of its pipe even if the parent is killed.
        for pipe in (ours, *pipes.values()):
            pipe.close()
        while True:
            job = theirs.recv()
            try:
                theirs.send(work(job))
            except Exception as error:
                theirs.send(error)
    finally:
        os._exit(0)


def _receive(pipe: "Connection") -> Answer:  # type: ignore[type-var]
    try:
        answer: Answer = pipe.recv()
    except (EOFError, ConnectionError) as error:
        raise SpamfilterError("A worker process was killed, perhaps for lack of memory.") from error
    if isinstance(answer, Exception):
        raise answer
    return answer
