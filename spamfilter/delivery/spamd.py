"""SpamAssassin's spamd protocol, without I/O: one request and one reply to a connection.

Our own verbs are STAMP for the hook, MOVED for `spamfilter-moved`, and STATUS for `doctor`.
"""

import math
import os
import re
import zlib
from typing import NamedTuple

from spamfilter.delivery.client import DAEMON_OK
from spamfilter.delivery.limits import MessageBuffer, RefusedError, check_size
from spamfilter.message.stamp import splice, stamp_headers, stamp_lines
from spamfilter.results import LABELS, Label, Result

MAX_HEAD_BYTES = 8192
EXPANSION_STEP_BYTES = 1 << 18

SCORING_VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "STAMP")
BODILESS_VERBS = ("PING", "SKIP", "STATUS")
VERBS = (*SCORING_VERBS, *BODILESS_VERBS, "TELL", "MOVED")

OK = b"SPAMD/1.1 0 EX_OK\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/([0-9]{1,3})\.([0-9]{1,3})")
_LENGTH = re.compile(r"[0-9]{1,18}")
_SPAMC_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n")

Reply = list[bytes | memoryview]


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: dict[str, str]
    """By name in lower case."""
    message: bytes = b""

    @property
    def is_compressed(self) -> bool:
        return "compress" in self.headers


class RequestParser:
    """Turns bytes, cut anywhere, into one request, or raises RefusedError."""

    def __init__(self, buffer: MessageBuffer) -> None:
        self._buffer = buffer
        self._line = b""
        self._head_bytes = 0
        self._request: Request | None = None
        self._in_body = False
        self._length: int | None = None
        self._body_bytes = 0

    def feed(self, data: bytes) -> Request | None:
        """Return the request once it is whole. Empty data means that the client has finished."""
        finished = not data
        while data and not self._in_body:
            data = self._feed_head(data)
        if self._request and self._in_body:
            self._feed_body(data)
            # Without a length, the message runs to the end of the input.
            if finished if self._length is None else self._body_bytes == self._length:
                return self._request._replace(message=self._buffer.message())
        if finished:
            raise RefusedError("request is cut short")
        return None

    def _feed_head(self, data: bytes) -> bytes:
        """Take up to one line, and return the rest."""
        part, newline, rest = data.partition(b"\n")
        self._head_bytes += len(part) + len(newline)
        if self._head_bytes > MAX_HEAD_BYTES:
            raise RefusedError("request headers are too long")
        self._line += part
        if newline:
            line, self._line = self._line.decode(errors="surrogateescape").strip(), b""
            if self._request is None:
                self._request = _parse_request_line(line)
                if self._request.verb in BODILESS_VERBS:
                    self._in_body, self._length = True, 0
            elif line:
                name, colon, value = line.partition(":")
                if not colon:
                    raise RefusedError("bad header line")
                self._request.headers[name.strip().lower()] = value.strip()
            else:
                self._begin_body(self._request.headers)
        return rest

    def _begin_body(self, headers: dict[str, str]) -> None:
        self._in_body = True
        if (length := headers.get("content-length")) is not None:
            if not _LENGTH.fullmatch(length):
                raise RefusedError("bad Content-length")
            self._length = int(length)
            check_size(self._length)
        if headers.get("compress", "zlib").lower() != "zlib":
            raise RefusedError("unknown compression")

    def _feed_body(self, data: bytes) -> None:
        if self._length is not None:
            data = data[: self._length - self._body_bytes]
        self._body_bytes += len(data)
        self._buffer.add(data)


def expand(request: Request, buffer: MessageBuffer) -> Request:
    """Return a compressed request with its message as it was."""
    expander, data = zlib.decompressobj(), request.message
    try:
        # In steps, so that the limits stop a small message from expanding to a huge one.
        for start in range(0, len(data), EXPANSION_STEP_BYTES):
            rest = data[start : start + EXPANSION_STEP_BYTES]
            while not expander.eof and (piece := expander.decompress(rest, EXPANSION_STEP_BYTES)):
                buffer.add(piece)
                rest = expander.unconsumed_tail
    except zlib.error as error:
        raise RefusedError("bad compressed message") from error
    if not expander.eof:
        raise RefusedError("compressed message is cut short")
    return request._replace(message=buffer.message())


def _parse_request_line(line: str) -> Request:
    match = _REQUEST_LINE.fullmatch(line)
    if not match or match[1] not in VERBS:
        raise RefusedError("bad request line")
    return Request(match[1], (int(match[2]), int(match[3])), {})


def told_label(request: Request) -> Label | None:
    """Return what a TELL asks us to learn its message as, or None if it asks us to forget it."""
    # "remote" stands for reporting services, of which we have none.
    learn, forget = (
        "local" in request.headers.get(name, "").lower().replace(",", " ").split()
        for name in ("set", "remove")
    )
    if learn == forget:
        raise RefusedError("TELL needs one of Set: local and Remove: local", os.EX_USAGE)
    if forget:
        return None
    for label in LABELS:
        if request.headers.get("message-class", "").lower() == label:
            return label
    raise RefusedError("Message-class must be ham or spam", os.EX_USAGE)


def tell_reply(label: Label | None, changed: bool) -> Reply:
    did = b"DidSet: local\r\n" if label else b"DidRemove: local\r\n"
    return [OK, did if changed else b"", b"\r\n"]


def refusal(error: RefusedError) -> Reply:
    # One line and no more: spamc ignores the status, and would deliver a body as the mail.
    return [f"SPAMD/1.0 {error.status} {error}\r\n".encode()]


def verdict_reply(request: Request, result: Result, spam_cutoff: float) -> Reply:
    """Answer any of the SCORING_VERBS."""
    if request.verb == "STAMP":
        return [DAEMON_OK, stamp_lines(result), b"\n"]
    head = [OK]
    body = _body(request, result)
    # Exim speaks version 1.2, and defers the mail if it finds a length here.
    if request.verb != "CHECK" and request.version >= (1, 3):
        head.append(b"Content-length: %d\r\n" % sum(map(len, body)))
    points, threshold = _points(result, spam_cutoff)
    head.append(f"Spam: {result.verdict == 'spam'} ; {points:.4f} / {threshold:.4f}\r\n".encode())
    return [*head, b"\r\n", *body]


def _body(request: Request, result: Result) -> Reply:
    match request.verb:
        case "PROCESS":
            return splice(request.message, stamp_lines(result))
        case "HEADERS":
            return splice(_without_body(request.message), stamp_lines(result))
        case "SYMBOLS":
            names: list[str] = ["unscored" if result.is_unscored else result.verdict]
            names += [result.ruling.match.list] if result.ruling else []
            return [",".join(f"SPAMFILTER_{name}" for name in names).upper().encode()]
        case "REPORT_IFSPAM" if result.verdict != "spam":
            return []
        case "REPORT" | "REPORT_IFSPAM":
            # Exim can make a header of this, so it is the stamp's value and holds no mail text.
            return [f"{stamp_headers(result)[0][1]}\n".encode()]
    return []


def _without_body(raw: bytes) -> bytes:
    """Cut where spamc will join its own copy on again, which need not be where the headers end."""
    end = blank.end() if (blank := _SPAMC_BLANK_LINE.search(raw)) else len(raw)
    if raw.find(b"\0", end) >= 0:
        # spamc would zero the rest of the body. Refused, it passes the mail on as it came.
        raise RefusedError("HEADERS cannot keep a body that holds a NUL", os.EX_DATAERR)
    return raw[:end]


def _points(result: Result, spam_cutoff: float) -> tuple[float, float]:
    """Return the score and the spam cut-off, both as log-odds."""
    threshold = round(math.log(spam_cutoff / max(1 - spam_cutoff, 1e-16)), 4)
    # Exim compares the two and ignores True or False, so they must never contradict the verdict.
    if result.verdict == "spam":
        return max(result.score, threshold), threshold
    # Servers also have limits of their own, which allowed mail must not reach.
    return min(result.score, threshold - 0.001, 0 if result.ruling else math.inf), threshold
