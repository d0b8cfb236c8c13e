"""The mbox format: where one message ends and the next begins. No files are touched here."""

import re
import time
from collections.abc import Callable, Iterator

from spamfilter.mailboxes.errors import NotMailError
from spamfilter.system.scanning import find, replace

MAX_MESSAGE_BYTES = 256 << 20
# A small file can unpack to any size. This is room for a 50 MiB attachment.
MAX_UNPACKED_MESSAGE_BYTES = 72 << 20
# Checking a Content-Length means holding that much, and any sender can write one.
MAX_TRUSTED_LENGTH = 64 << 20
BLOCK_BYTES = 1 << 20
# Enough to see a whole separator line and the header name below it.
LOOKAHEAD = 1024

HEADER_NAME = rb"[!-9;-~]{1,100}+[ \t]*+:"
_HEADER_BELOW = re.compile(rb"From [^\n]*+\n(?:%s|>From )" % HEADER_NAME)
# A sender and a date as ctime(3) writes it, with the zone on either side of the year.
_CLASSIC = re.compile(
    rb"From (?:[^ \n]*+(?: at [^ \n]++)? ++)??[A-Z][a-z]{2} ++[A-Z][a-z]{2} ++\d\d? ++"
    rb"\d\d?:\d\d(?::\d\d)?(?: ++[-+A-Z][-+\w]*+){0,2} ++\d{4}(?: ++[-+A-Z][-+\w]*+)? *+\r?\n"
)
# Any other way to write the time, or a sender alone.
_UNUSUAL = re.compile(
    rb"From (?:[^\n]*?(?:\d:\d\d:\d\d|[A-Z][a-z]{2} ++\d\d? \d\d:\d\d \d{4})[^\n]*+"
    rb"|(?:-|MAILER-DAEMON|[^\s@]++@\S++|\S++ at [^\s.]++\.\S++)? *+\r?)\n"
)
# Stops at the end of the headers if there is no length.
_LENGTH = re.compile(rb"\n(?:\r?\n|(?i:content-length):[ \t]*+(\d{1,10})[ \t]*+\r?(?=\n))")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_GAP = re.compile(rb"(?:\r?\n){0,2}")

Framed = tuple[int, bytes, bytes]
"""A message's offset in the mbox, its separator line, and its bytes."""


def split_mbox(
    read: Callable[[int], bytes], buffer: bytes = b"", limit: int = MAX_MESSAGE_BYTES
) -> Iterator[Framed]:
    """Stream the messages of an mbox whose first line is a separator.

    `read(size)` gives more bytes, or none at the end. `buffer` is what has been read already.
    A message may have `limit` bytes.
    """
    offset = start = 0
    exhausted = False
    while start < len(buffer) or not exhausted:
        end = _find_end(buffer, start, exhausted)
        if end < 0:
            held = len(buffer) - start
            if held > limit:
                raise too_large(f"the message at byte {offset + start:,}", limit)
            # Doubling keeps the time linear, however often a long message is searched again.
            block = read(max(BLOCK_BYTES, min(held, limit - held)))
            buffer, offset, start, exhausted = buffer[start:] + block, offset + start, 0, not block
            continue
        top = buffer.find(b"\n", start, end) + 1 or end
        # One blank line below each message belongs to the mbox.
        if buffer.endswith(b"\n\n", start, end):
            raw = buffer[top : end - 1]
        else:
            raw = buffer[top : end - 2 if buffer.endswith(b"\n\r\n", start, end) else end]
        yield offset + start, buffer[start:top], raw
        start = end


def frame(separator: bytes, raw: bytes) -> bytes:
    """Return a message as an mbox entry that any mbox reader splits off whole.

    Quoting is mboxo, as procmail's is, so mail that came out of an mbox goes back unchanged.
    """
    if not (is_classic(separator) or _is_unusual(separator + raw[:128], 0)):
        separator = f"From MAILER-DAEMON {time.asctime()}\n".encode()
    entry = replace(separator + raw, b"\nFrom ", b"\n>From ")
    return entry + (b"\n" if entry.endswith(b"\n") else b"\n\n")


def is_classic(line: bytes) -> bool:
    """Do these bytes start with a separator as delivery programs write it?"""
    return bool(_CLASSIC.match(line, 0, LOOKAHEAD))


def may_hide_mail(raw: bytes) -> bool:
    """Has a message from an mbox a line that could be the separator of another?

    A sender can choose a Content-Length that takes in the mail delivered after it, and nothing
    tells that from a message which quotes an mbox.
    """
    return find(raw, b"\nFrom ") >= 0 and any(
        form.match(raw, line.start() + 1, line.start() + LOOKAHEAD)
        for line in re.finditer(rb"\nFrom ", raw)
        for form in (_CLASSIC, _UNUSUAL)
    )


def too_large(what: str, limit: int) -> NotMailError:
    kind = "a compressed message" if limit == MAX_UNPACKED_MESSAGE_BYTES else "a message"
    return NotMailError(f"{what} is over the limit of {limit >> 20} MiB for {kind}")


def _find_end(buffer: bytes, start: int, exhausted: bool) -> int:
    """Return where the entry after the one at `start` begins, or -1 if it takes more to tell."""
    size = len(buffer)
    decidable = size if exhausted else size - LOOKAHEAD
    end = start
    while True:
        end = find(buffer, b"\nFrom ", end) + 1 or size
        if end > decidable:
            return -1
        if end == size or _is_separator(buffer, end):
            break
    length = _LENGTH.search(buffer, start, end)
    if not length or not length[1] or int(length[1]) > MAX_TRUSTED_LENGTH:
        return end
    blank = _BLANK_LINE.search(buffer, length.end(), end)
    if not blank:
        return end
    claimed = blank.end() + int(length[1])
    if claimed > decidable:
        return end if exhausted else -1
    gap = _GAP.match(buffer, claimed)
    landing = gap.end() if gap else claimed
    lands = landing == size or (
        buffer[landing - 1] == ord("\n")
        and (
            _is_separator(buffer, landing)
            or _HEADER_BELOW.match(buffer, landing, claimed + LOOKAHEAD)
        )
    )
    return landing if lands else end


def _is_separator(buffer: bytes, at: int) -> bool:
    """Tell a separator from a body line. The less it looks like one, the more its place must."""
    blank_above = buffer.endswith((b"\n\n", b"\n\r\n"), 0, at)
    if _CLASSIC.match(buffer, at, at + LOOKAHEAD):
        return blank_above or bool(_HEADER_BELOW.match(buffer, at, at + LOOKAHEAD))
    return (blank_above or buffer.startswith(b"From -", at)) and _is_unusual(buffer, at)


def _is_unusual(buffer: bytes, at: int) -> bool:
    limit = at + LOOKAHEAD
    return bool(_HEADER_BELOW.match(buffer, at, limit) and _UNUSUAL.match(buffer, at, limit))
