"""The milter protocol, without I/O. Every message is let through; we only change the stamp.

A packet is a length of four bytes, a command letter and its data. Strings end in NUL.
"""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from spamfilter.delivery.limits import MessageBuffer, RefusedError
from spamfilter.message.route import received_header
from spamfilter.message.stamp import FLAG_HEADER, VERDICT_HEADER, stamp_headers
from spamfilter.results import Result

# Body packets hold 64 kB, and Postfix cuts a header at 100 kB.
MAX_PACKET_BYTES = 2 << 20
_MAX_ENVELOPE_BYTES = 500

VERSION = 6
ADD_AND_CHANGE_HEADERS = 0x11
# Asks the server not to send the `_PASSED_STEPS`.
SKIP_PASSED_STEPS = 0x345
NO_REPLY_FLAGS = {b"H": 0x2000, b"R": 0x8000, b"L": 0x80, b"B": 0x80000}

# Connect, MAIL, DATA, end of headers and an unknown command: nothing that we score.
_PASSED_STEPS = (b"C", b"M", b"T", b"N", b"U")
_STAMP_NAMES = {name.lower().encode(): name for name in (VERDICT_HEADER, FLAG_HEADER)}
_QUEUE_ID = re.compile(rb"(?:^.|\0)(?:i|\{i\})\0([0-9A-Za-z]{1,40})\0")
# The macro `_` is the client's name and address.
_CLIENT = re.compile(rb"(?:^.|\0)(?:_|\{_\})\0([^\0]{1,500})\0")


class HeldMail(NamedTuple):
    """A whole message, which the mail server holds back until it gets `verdict_packets`."""

    raw: bytes
    old_stamps: Counter[str]
    queue_id: str
    reason: str | None
    """Why the message was not kept for scoring."""


class MilterParser:
    """Turns one connection's bytes, cut anywhere, into packets to send and messages to score."""

    def __init__(self, buffer: MessageBuffer) -> None:
        self.closed = False
        self._buffer = buffer
        self._input = bytearray()
        self._flags = 0
        self._client = self._helo = b""
        self._reset()

    def _reset(self) -> None:
        self.in_message = False
        self._buffer.release()
        self._in_body = False
        self._held_return = b""
        self._old_stamps: Counter[str] = Counter()
        self._queue_id = ""
        self._recipients: list[bytes] = []
        self._reason: str | None = None

    def feed(self, data: bytes) -> Iterator[bytes | HeldMail]:
        self._input += data
        while len(self._input) >= 4 and not self.closed:
            length = int.from_bytes(self._input[:4])
            if not 0 < length <= MAX_PACKET_BYTES:
                raise RefusedError("not a milter packet")
            if len(self._input) < 4 + length:
                return
            packet = bytes(self._input[4 : 4 + length])
            del self._input[: 4 + length]
            yield from self._obey(packet[:1], packet[1:])

    def _obey(self, command: bytes, data: bytes) -> Iterator[bytes | HeldMail]:
        match command:
            case b"O":
                yield self._negotiate(data)
            case b"D":
                if found := _QUEUE_ID.search(data):
                    self._queue_id = found[1].decode()
                if found := _CLIENT.search(data):
                    self._client = found[1]
            case b"H" | b"R" | b"L" | b"B":
                self._take(command, data)
                if not self._flags & NO_REPLY_FLAGS[command]:
                    yield _packet(b"c")
            case b"E":
                self._add_body(data)
                self._keep(self._held_return)
                yield HeldMail(
                    self._buffer.message(), self._old_stamps, self._queue_id, self._reason
                )
                self._reset()
            case b"A" | b"K":
                self._reset()
            case b"Q":
                self.closed = True
            case _ if command in _PASSED_STEPS:
                yield _packet(b"c")
            case _:
                raise RefusedError("unknown milter command")

    def _negotiate(self, data: bytes) -> bytes:
        if len(data) < 12:
            raise RefusedError("bad milter greeting")
        version, actions, offered = struct.unpack_from(">III", data)
        if ~actions & ADD_AND_CHANGE_HEADERS:
            raise RefusedError("the mail server does not let milters change headers")
        self._flags = offered & (SKIP_PASSED_STEPS | sum(NO_REPLY_FLAGS.values()))
        agreed = struct.pack(">III", min(version, VERSION), ADD_AND_CHANGE_HEADERS, self._flags)
        return _packet(b"O", agreed)

    def _take(self, command: bytes, data: bytes) -> None:
        if command == b"H":
            self._helo = data[:_MAX_ENVELOPE_BYTES].partition(b"\0")[0]
        elif command == b"R":
            # Two are enough to know that there are several.
            self._recipients[1:] = [data[:_MAX_ENVELOPE_BYTES].partition(b"\0")[0]]
        else:
            if not self.in_message and self._client:
                # The server hides its own Received header from us, but the stored copy has it.
                self._keep(received_header(self._helo, self._client, self._recipients))
            (self._add_header if command == b"L" else self._add_body)(data)

    def _add_header(self, data: bytes) -> None:
        name, _, value = data.removesuffix(b"\0").partition(b"\0")
        if ours := _STAMP_NAMES.get(name.strip().lower()):
            self._old_stamps[ours] += 1
        self._keep(name + b": " + value.replace(b"\r\n", b"\n") + b"\n")

    def _add_body(self, data: bytes) -> None:
        if not self._in_body:
            self._in_body = True
            self._keep(b"\n")
        # Lines end in LF, as the headers' do and the stored copy's will. A CRLF can span packets.
        data = self._held_return + data
        self._held_return = b"\r" if data.endswith(b"\r") else b""
        self._keep(data.removesuffix(b"\r").replace(b"\r\n", b"\n"))

    def _keep(self, data: bytes) -> None:
        self.in_message = True
        if self._reason:
            return
        try:
            self._buffer.add(data)
        except RefusedError as error:
            # Hanging up would let a forged stamp through, or defer the mail.
            self._reason = str(error)
            self._buffer.release()


def verdict_packets(message: HeldMail, result: Result) -> bytes:
    """Remove the stamps that a message came with, put ours on top, and let it continue."""
    # Copies are numbered from 1 and renumbered after each removal, so the last goes first.
    removals = [
        _header_packet(b"m", number, name, "")
        for name, count in message.old_stamps.items()
        for number in range(count, 0, -1)
    ]
    insertions = [_header_packet(b"i", 0, *header) for header in reversed(stamp_headers(result))]
    return b"".join([*removals, *insertions, _packet(b"c")])


def _header_packet(command: bytes, number: int, name: str, value: str) -> bytes:
    return _packet(command, number.to_bytes(4) + f"{name}\0{value}\0".encode())


def _packet(command: bytes, data: bytes = b"") -> bytes:
    return (1 + len(data)).to_bytes(4) + command + data
