"""Hold each conversation: bytes to a parser, messages to the models, a line to the log."""

import json
import logging
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from spamfilter.delivery import limits, milter, spamd
from spamfilter.delivery.access import Access
from spamfilter.delivery.connections import Connection
from spamfilter.delivery.limits import RefusedError
from spamfilter.delivery.models import Models
from spamfilter.delivery.reasons import describe_fault, reason_for
from spamfilter.results import Result

if TYPE_CHECKING:
    from spamfilter.delivery.metrics import Metrics

log = logging.getLogger(__name__)


class Service:
    def __init__(self, models: Models, access: Access, metrics: "Metrics | None") -> None:
        self._models = models
        self._access = access
        self._metrics = metrics

    def speak_spamd(self, connection: Connection) -> None:
        try:
            if not self._answer_request(connection):
                return
        except RefusedError as error:
            self._note_refusal(error)
            connection.send_last(spamd.refusal(error))
        connection.buffer.release()
        connection.has_work = False
        # Closing with input unread would reset the connection, and could destroy the reply.
        while connection.receive():
            pass

    def speak_milter(self, connection: Connection) -> None:
        parser = milter.MilterParser(connection.buffer)
        try:
            while not parser.closed and (data := connection.receive()):
                for event in parser.feed(data):
                    if isinstance(event, milter.HeldMail):
                        self._answer_milter(connection, event)
                    else:
                        connection.send([event])
                if not parser.in_message:
                    connection.allow(limits.MILTER_IDLE_SECONDS)
                elif not connection.has_work:
                    connection.allow(limits.TRANSFER_SECONDS)
                connection.has_work = parser.in_message
        except RefusedError as error:
            self._note_refusal(error)

    def _answer_request(self, connection: Connection) -> bool:
        """Read one request and reply. Return False if the client left without a word."""
        parser = spamd.RequestParser(connection.buffer)
        if not (data := connection.receive()):
            return False
        connection.has_work = True
        while (request := parser.feed(data)) is None:
            data = connection.receive()
        if request.verb in spamd.SCORING_VERBS:
            self._answer_scoring(connection, request)
        elif request.verb == "TELL":
            self._answer_tell(connection, request)
        elif request.verb == "STATUS":
            self._answer_status(connection)
        else:
            connection.send_last([spamd.PONG] if request.verb == "PING" else [])
        return True

    def _answer_scoring(self, connection: Connection, request: spamd.Request) -> None:
        began = time.perf_counter()
        user = self._access.user(connection.socket, request.headers.get("user"))
        result = self._models.classify(request.message, user)
        seconds = time.perf_counter() - began
        connection.send_last(spamd.verdict_reply(request, result, self._models.config.spam_cutoff))
        self._note_verdict(_heading(request, user), result, seconds)

    def _answer_milter(self, connection: Connection, message: milter.HeldMail) -> None:
        began = time.perf_counter()
        if message.reason:
            result = Result.unscored(message.reason)
        else:
            # All recipients share one copy of the headers, so the site's model speaks for them.
            result = self._models.classify(message.raw, None)
        seconds = time.perf_counter() - began
        connection.send([milter.verdict_packets(message, result)])
        heading = f"MILTER queue_id={message.queue_id or '-'} bytes={len(message.raw)}"
        self._note_verdict(heading, result, seconds)

    def _answer_tell(self, connection: Connection, request: spamd.Request) -> None:
        self._access.check_training(connection.socket)
        user = self._access.user(connection.socket, request.headers.get("user"))
        label = spamd.told_label(request)
        if not request.message.strip():
            raise RefusedError("the message is empty", os.EX_DATAERR)
        outcome = _with_store(lambda: self._models.tell(request.message, label, user))
        log.info("%s action=%s outcome=%s", _heading(request, user), label or "forget", outcome)
        if self._metrics:
            self._metrics.told(label or "forget", outcome)
        if outcome == "unreadable":
            raise RefusedError("the message is unreadable", os.EX_DATAERR)
        connection.send_last(spamd.tell_reply(label, changed=outcome not in ("known", "unknown")))

    def _answer_status(self, connection: Connection) -> None:
        self._access.check_status(connection.socket)
        status = _with_store(lambda: json.dumps(self._models.status()._asdict()))
        connection.send_last([spamd.OK, b"\r\n", status.encode()])

    def _note_verdict(self, heading: str, result: Result, seconds: float) -> None:
        if self._metrics:
            self._metrics.scored(result, seconds)
        if result.reason:
            outcome = f"unscored reason={result.reason}"
        else:
            outcome = f"{result.verdict} score={result.score:.2f}"
        log.info("%s verdict=%s ms=%.1f", heading, outcome, 1000 * seconds)

    def _note_refusal(self, error: RefusedError) -> None:
        if self._metrics:
            self._metrics.refused(str(error))
        log.warning("refused a request: %s", error)


def _with_store(action: Callable[[], str]) -> str:
    """Run an action. If it fails the log gets the details, and the client only the reason."""
    try:
        return action()
    except Exception as error:
        log.error("%s", describe_fault(error))
        raise RefusedError(reason_for(error), os.EX_TEMPFAIL) from error


def _heading(request: spamd.Request, user: str | None) -> str:
    named = f" user={user!a}" if user else ""
    return f"{request.verb}{named} bytes={len(request.message)}"
