"""MMDF and Babyl (Emacs Rmail): mailbox files that part their messages with control characters."""

import re
from collections.abc import Callable, Iterator

from spamfilter.mailboxes.errors import NotMailError
from spamfilter.mailboxes.framing import BLOCK_BYTES, Framed, too_large
from spamfilter.message.separator import SEPARATOR

DELIMITED_START = re.compile(rb"\x01{4}\r?\n|(?i:BABYL OPTIONS:)")

# A line of four ^A stands above each message, and another below.
_MMDF_LINE = re.compile(rb"\x01\x01\x01\x01(?<![^\n]....)(?:\r?\n|\Z)")
# ^_ ends the options and each message, and ^L starts the next.
_BABYL_LINE = re.compile(rb"\x1f(?<![^\n].)(?:\x0c\r?\n|\s*+\Z)")
# A line of labels, then any original headers. The headers as Rmail shows them come next.
_BABYL_TOP = re.compile(
    rb"[01],(?P<labels>[^\n]*+)\n(?:Summary-line:[^\n]*+\n)?(?P<original>.*?)"
    rb"^\*\*\* EOOH \*\*\*\r?\n(?P<shown>(?:[^\r\n][^\n]*+\n)*+)",
    re.MULTILINE | re.DOTALL,
)


def split_delimited(read: Callable[[int], bytes], buffer: bytes, limit: int) -> Iterator[Framed]:
    """Stream the messages of a file that starts as DELIMITED_START says, as `split_mbox` does."""
    is_mmdf = buffer.startswith(b"\x01")
    for offset, part in _parts(_MMDF_LINE if is_mmdf else _BABYL_LINE, read, buffer, limit):
        if not offset and b"*** EOOH ***" in part:
            raise NotMailError("it is a Babyl file, but the lines between its messages are damaged")
        if offset and part.strip():
            raw = part if is_mmdf else _babyl_message(part)
            line = SEPARATOR.match(raw)
            yield (offset, line[0], raw[line.end() :]) if line else (offset, b"", raw)


def _babyl_message(part: bytes) -> bytes:
    top = _BABYL_TOP.match(part)
    if not top:
        return part
    headers = re.sub(rb"(?<=\n)\r?\n\Z", b"", top["original"].lstrip()) or top["shown"]
    is_deleted = b"deleted" in top["labels"].partition(b",,")[0]
    return (b"X-Status: D\n" if is_deleted else b"") + headers + part[top.end() :]


def _parts(
    delimiter: re.Pattern[bytes], read: Callable[[int], bytes], buffer: bytes, limit: int
) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while True:
        # Doubling keeps the time linear, however often a long message is searched again.
        block = read(max(BLOCK_BYTES, min(len(buffer), limit - len(buffer))))
        buffer += block
        start = 0
        for line in delimiter.finditer(buffer):
            if line.end() < len(buffer) or not block:
                yield offset + start, buffer[start : line.start()]
                start = line.end()
        buffer, offset = buffer[start:], offset + start
        if len(buffer) > limit:
            raise too_large(f"the message at byte {offset:,}", limit)
        if not block:
            yield offset, buffer
            return
