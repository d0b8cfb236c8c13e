"""Hold each conversation: bytes to a parser, messages to the models, a line to the log."""

import asyncio
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from spamfilter.delivery import limits, milter, spamd
from spamfilter.delivery.access import Access
from spamfilter.delivery.connections import Connection
from spamfilter.delivery.learning import Learners, Order
from spamfilter.delivery.limits import RefusedError
from spamfilter.delivery.models import Models
from spamfilter.delivery.moves import label_of_move
from spamfilter.delivery.reasons import describe_fault, reason_for
from spamfilter.delivery.scoring import Scorer
from spamfilter.results import Label, Result

if TYPE_CHECKING:
    from spamfilter.delivery.metrics import Metrics

# Taking old stamps out of more headers than this could hold up the other clients.
QUICK_REPLY_BYTES = 256 << 10
# Each header is a packet, so even this much can be a millisecond's work.
MILTER_TURN_BYTES = 4 << 10

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self,
        models: Models,
        scorer: Scorer,
        learners: Learners,
        access: Access,
        metrics: "Metrics | None",
    ) -> None:
        self._models = models
        self._scorer = scorer
        self._learners = learners
        self._access = access
        self._metrics = metrics

    async def speak_spamd(self, connection: Connection) -> None:
        try:
            if not (request := await _read_request(connection)):
                return
            await self._answer_request(connection, request)
        except RefusedError as error:
            self._note_refusal(error)
            await connection.send_last(spamd.refusal(error))
        request = None
        connection.buffer.release()
        connection.has_work = False
        # Closing with input unread would reset the connection, and could destroy the reply.
        while await connection.receive():
            pass

    async def speak_milter(self, connection: Connection) -> None:
        parser = milter.MilterParser(connection.buffer)
        try:
            while not parser.closed and (data := await connection.receive(MILTER_TURN_BYTES)):
                for event in parser.feed(data):
                    if isinstance(event, milter.HeldMail):
                        await self._answer_milter(connection, event)
                    else:
                        await connection.send([event])
                if not parser.in_message:
                    connection.allow(limits.MILTER_IDLE_SECONDS)
                elif not connection.has_work:
                    connection.allow(limits.TRANSFER_SECONDS)
                connection.has_work = parser.in_message
        except RefusedError as error:
            self._note_refusal(error)

    async def _answer_request(self, connection: Connection, request: spamd.Request) -> None:
        if request.verb in spamd.SCORING_VERBS:
            await self._answer_scoring(connection, request)
        elif request.verb == "TELL":
            await self._answer_tell(connection, request)
        elif request.verb == "MOVED":
            self._take_move(connection, request)
            await connection.send_last([])
        elif request.verb == "STATUS":
            await self._answer_status(connection)
        else:
            await connection.send_last([spamd.PONG] if request.verb == "PING" else [])

    async def _answer_scoring(self, connection: Connection, request: spamd.Request) -> None:
        began = time.perf_counter()
        user = self._access.user(connection.socket, request.headers.get("user"))
        result = await self._scorer.classify(request.message, user)
        seconds = time.perf_counter() - began
        reply = partial(spamd.verdict_reply, request, result, self._models.config.spam_cutoff)
        is_quick = len(request.message) <= QUICK_REPLY_BYTES
        await connection.send_last(reply() if is_quick else await asyncio.to_thread(reply))
        self._note_verdict(_heading(request, user), result, seconds)

    async def _answer_milter(self, connection: Connection, message: milter.HeldMail) -> None:
        began = time.perf_counter()
        if message.reason:
            result = Result.unscored(message.reason)
        else:
            # All recipients share one copy of the headers, so the site's model speaks for them.
            result = await self._scorer.classify(message.raw, None)
        seconds = time.perf_counter() - began
        await connection.send([milter.verdict_packets(message, result)])
        heading = f"MILTER queue_id={message.queue_id or '-'} bytes={len(message.raw)}"
        self._note_verdict(heading, result, seconds)

    async def _answer_tell(self, connection: Connection, request: spamd.Request) -> None:
        self._access.check_training(connection.socket)
        order = self._order(connection, request, spamd.told_label(request))
        with _faults_refused():
            outcome = await self._learners.obey(order)
        self._note_lesson(request, order, outcome)
        if outcome == "unreadable":
            raise RefusedError("the message is unreadable", os.EX_DATAERR)
        changed = outcome in ("new", "relabelled", "forgotten")
        await connection.send_last(spamd.tell_reply(order.label, changed))

    def _take_move(self, connection: Connection, request: spamd.Request) -> None:
        """Queue what a move teaches. There is no reply: nobody is waiting for one."""

        def note(outcome: asyncio.Future[str]) -> None:
            with suppress(RefusedError), _faults_refused():
                self._note_lesson(request, order, outcome.result())

        self._access.check_training(connection.socket)
        label = label_of_move(request.headers.get("from", ""), request.headers.get("to", ""))
        order = self._order(connection, request, label)
        if not label:
            log.info("%s action=none", _heading(request, order.user, order.teacher))
            return
        with _faults_refused():
            self._learners.submit(order).add_done_callback(note)

    def _order(self, connection: Connection, request: spamd.Request, label: Label | None) -> Order:
        claimed = request.headers.get("user")
        user = self._access.user(connection.socket, claimed)
        # Users own their models.
        teacher = "" if user else self._access.teacher(connection.socket, claimed)
        if not request.message.strip():
            raise RefusedError("the message is empty", os.EX_DATAERR)
        return Order(request.message, label, user, teacher)

    async def _answer_status(self, connection: Connection) -> None:
        self._access.check_status(connection.socket)
        with _faults_refused():
            model = self._models.status()._asdict()
        status = {"model": model, "per_user": self._access.per_user}
        await connection.send_last([spamd.OK, b"\r\n", json.dumps(status).encode()])

    def _note_lesson(self, request: spamd.Request, order: Order, outcome: str) -> None:
        heading, action = _heading(request, order.user, order.teacher), order.label or "forget"
        log.info("%s action=%s outcome=%s", heading, action, outcome)
        if self._metrics:
            self._metrics.told(action, outcome)

    def _note_verdict(self, heading: str, result: Result, seconds: float) -> None:
        if self._metrics:
            self._metrics.scored(result, seconds)
        if result.is_unscored:
            outcome = f"unscored reason={result.reason}"
        else:
            outcome = f"{result.verdict} score={result.score:.2f}"
            outcome += f" list={result.ruling.match.list}" if result.ruling else ""
        log.info("%s verdict=%s ms=%.1f", heading, outcome, 1000 * seconds)

    def _note_refusal(self, error: RefusedError) -> None:
        if self._metrics:
            self._metrics.refused(str(error))
        log.warning("refused a request: %s", error)


async def _read_request(connection: Connection) -> spamd.Request | None:
    """Return None if the client left without a word."""
    parser = spamd.RequestParser(connection.buffer)
    if not (data := await connection.receive()):
        return None
    connection.has_work = True
    while (request := parser.feed(data)) is None:
        data = await connection.receive()
    if request.is_compressed:
        return await asyncio.to_thread(spamd.expand, request, connection.buffer)
    return request


@contextmanager
def _faults_refused() -> Iterator[None]:
    """The log gets the details of a fault, and the client only the reason."""
    try:
        yield
    except Exception as error:
        log.error("%s", describe_fault(error))
        raise RefusedError(reason_for(error), os.EX_TEMPFAIL) from error


def _heading(request: spamd.Request, user: str | None, teacher: str = "") -> str:
    named = f" user={user!a}" if user else f" teacher={teacher!a}" if teacher else ""
    return f"{request.verb}{named} bytes={len(request.message)}"
