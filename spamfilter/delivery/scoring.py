"""Score in one batch the messages that are waiting. None is held back to fill a batch."""

import asyncio
import logging
from collections import defaultdict
from typing import NamedTuple

from spamfilter.delivery.models import Models
from spamfilter.delivery.readers import Readers
from spamfilter.delivery.reasons import describe_fault, reason_for
from spamfilter.engine.reading import read_all
from spamfilter.message.fields import Fields
from spamfilter.results import Result
from spamfilter.system.parallel import CORES

# However it is made, a message up to this size is parsed in a few milliseconds.
SMALL_BYTES = 32 << 10
# Fewer small messages than this are parsed sooner than a reader can be asked.
MIN_SHARED_MESSAGES = 4

log = logging.getLogger(__name__)


class _Job(NamedTuple):
    raw: bytes
    user: str | None
    result: asyncio.Future[Result]


class Scorer:
    """Messages gather for one turn of the event loop before parsing, and again before scoring."""

    def __init__(self, models: Models, readers: Readers) -> None:
        self._models = models
        self._readers = readers
        self._loop = asyncio.get_running_loop()
        self._small: list[_Job] = []
        self._parsed: list[tuple[_Job, Fields]] = []
        self._tasks: set[asyncio.Task[None]] = set()

    async def classify(self, raw: bytes, user: str | None) -> Result:
        """Never raises: a fault gives an unscored result."""
        job = _Job(raw, user, self._loop.create_future())
        if len(raw) > SMALL_BYTES:
            await self._parse_in_reader([job])
        else:
            if not self._small:
                self._loop.call_soon(self._parse_small)
            self._small.append(job)
        return await job.result

    def _parse_small(self) -> None:
        jobs, self._small = self._small, []
        shares = min(len(jobs) // MIN_SHARED_MESSAGES, CORES, self._readers.idle)
        if shares:
            for start in range(shares):
                task = self._loop.create_task(self._parse_in_reader(jobs[start::shares]))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.remove)
        else:
            self._parsed += zip(jobs, read_all([job.raw for job in jobs]), strict=True)
            self._score()

    async def _parse_in_reader(self, jobs: list[_Job]) -> None:
        try:
            batch = await self._readers.read([job.raw for job in jobs])
        except Exception as error:
            _give_up(jobs, error)
        else:
            self._parsed += zip(jobs, batch, strict=True)
            self._loop.call_soon(self._score)

    def _score(self) -> None:
        by_user = defaultdict(list)
        for job, fields in self._parsed:
            by_user[job.user].append((job, fields))
        self._parsed = []
        for user, parsed in by_user.items():
            jobs = [job for job, _ in parsed]
            try:
                results = self._models.classify([fields for _, fields in parsed], user)
            except Exception as error:
                _give_up(jobs, error)
            else:
                for job, result in zip(jobs, results, strict=True):
                    job.result.set_result(result)


def _give_up(jobs: list[_Job], error: Exception) -> None:
    log.error("%s", describe_fault(error))
    for job in jobs:
        job.result.set_result(Result.unscored(reason_for(error)))
