"""Split a message, or a part of one, into headers and body."""

import re

MAX_HEADER_BYTES = 256 * 1024

_HEADER = re.compile(rb"\n([!-9;-~]++)[ \t]*+:([^\n]*+(?:\n[ \t][^\n]*+)*+)")
_SEPARATORS = re.compile(rb"(?:\xef\xbb\xbf)?(?:>?From (?![ \t]*:)[^\n]*+\n)*+")
_QUOTED_FROM = re.compile(rb"\n>+From ")


def plain_lines(raw: bytes) -> bytes:
    """Return a stored message with LF line ends and no mbox separator."""
    if b"\r" in raw:
        raw = raw.replace(b"\r\n", b"\n")
    separators = _SEPARATORS.match(raw)
    return raw[separators.end() :] if separators else raw


def unquote_from(body: bytes) -> bytes:
    """Drop mbox quoting. Writers disagree on how much to add, so all of it goes."""
    return _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:] if b">From " in body else body


def split_headers(entity: bytes) -> tuple[list[bytes], list[bytes], bytes]:
    """Return header names, their values and the body, which includes any line that is no header."""
    if entity.startswith(b"\n"):
        return [], [], entity[1:]
    end = entity.find(b"\n\n", 0, MAX_HEADER_BYTES)
    if end < 0:
        end = min(len(entity), MAX_HEADER_BYTES)
    pieces = _HEADER.split(b"\n" + entity[:end])
    strays = b"".join(pieces[::3])
    body = strays[1:] + entity[end:] if strays.strip() else entity[end + 2 :]
    return pieces[1::3], pieces[2::3], body
