"""Split a message, or a part of one, into headers and body."""

import re

# Whatever lies beyond this is taken for the body.
MAX_HEADER_BYTES = 256 * 1024

# A byte-order mark may be anywhere, since delivery puts its headers above the file's first line.
_HEADER = re.compile(
    rb"\n(?:\xef\xbb\xbf|)([!-9;-~]{1,200}+)[ \t]*+:(?!//)([^\n]*+(?:\n[ \t][^\n]*+)*)"
)
_SEPARATOR = re.compile(rb"\n(?:\xef\xbb\xbf)?>*+From [^\n]*+")
_QUOTED_FROM = re.compile(rb"\n>++From ")


def plain_lines(raw: bytes) -> bytes:
    """Return a message with LF line ends. A bare CR goes too: mail programs drop and add them."""
    return raw.replace(b"\r", b"")


def unquote_from(body: bytes) -> bytes:
    """Drop mbox quoting. Writers disagree on how much to add, so all of it goes."""
    return _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:] if b">From " in body else body


def split_headers(entity: bytes) -> tuple[list[bytes], list[bytes], bytes]:
    """Return header names, their values and the body.

    A line among the headers that is no header goes to the body, unless it is an mbox separator.
    """
    if entity.startswith(b"\n"):
        return [], [], entity[1:]
    end = entity.find(b"\n\n", 0, MAX_HEADER_BYTES)
    if end < 0:
        end = min(len(entity), MAX_HEADER_BYTES)
    pieces = _HEADER.split(b"\n" + entity[:end])
    strays = _SEPARATOR.sub(b"", b"".join(pieces[::3]))
    body = strays[1:] + entity[end:] if strays.strip() else entity[end + 2 :]
    return pieces[1::3], pieces[2::3], body
