"""Walk a message's MIME tree as leniently as a mail reader does."""

import binascii
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from spamfilter.message.decoding import decode_base64, decode_text
from spamfilter.message.formats import signed_content, undo_uuencoding, unflowed
from spamfilter.message.headers import plain_lines, split_headers, unquote_from
from spamfilter.message.parameters import read_parameters
from spamfilter.system.patterns import seldom
from spamfilter.system.scanning import find

# Past these limits the rest of a message is left unread, and it is scored on what came before.
MAX_PARTS = 500
MAX_DEPTH = 30
_MAX_HEADER_BYTES = 8000
_MAX_PREAMBLE_BYTES = 16 * 1024

_TYPE, _ENCODING, _DISPOSITION = (
    b"content-type",
    b"content-transfer-encoding",
    b"content-disposition",
)
_MEDIA_TYPE = re.compile(rb"[\s\"]*([\w.+-]+/[\w.+-]+)")
_AFTER_BOUNDARY = seldom(rb"(--)?[ \t]*+(?:\n|\Z)")
_LIKELY_BOUNDARY = seldom(rb"\n--(\S{1,200}+)[ \t]*+\n(?i:content-)")
_ATTACHED_MESSAGE = ("message/rfc822", "message/global")
_SMIME = ("application/pkcs7-mime", "application/x-pkcs7-mime")


class Content(NamedTuple):
    """What a part's headers say about it."""

    media_type: str
    charset: str
    encoding: str
    filename: bytes
    boundary: bytes
    is_attachment: bool
    breaks_words: bool
    """Whether its lines may be broken inside a word: "format=flowed; delsp=yes" of RFC 3676."""


class Part(NamedTuple):
    content: Content
    body: bytes
    depth: int
    """How many parts it lies in."""

    def text(self) -> str:
        data = undo_transfer(unquote_from(self.body), self.content.encoding)
        text = decode_text(data, self.content.charset)
        return unflowed(text) if self.content.breaks_words else text


def walk(names: list[bytes], values: list[bytes], body: bytes) -> list[Part]:
    """List every part in reading order. One that holds others comes first, with an empty body."""
    parts = []
    # A stack and not recursion, which would keep a copy of the message for each level.
    waiting: list[tuple[bytes, int, str]] = []
    depth, default_type = 0, "text/plain"
    while True:
        content = content_of(names, values, default_type)
        if depth < MAX_DEPTH and (inside := children(content, body)):
            is_digest = content.media_type == "multipart/digest"
            child_type = "message/rfc822" if is_digest else "text/plain"
            waiting += [(child, depth + 1, child_type) for child in reversed(inside)]
            body = b""
        parts.append(Part(content, body, depth))
        if not waiting or len(parts) == MAX_PARTS:
            return parts
        entity, depth, default_type = waiting.pop()
        names, values, body = split_headers(entity)


def children(content: Content, body: bytes) -> list[bytes]:
    """Return the parts, each with its headers, that lie directly in this one."""
    if content.media_type.startswith("multipart/"):
        return _split_multipart(b"\n" + body, content.boundary)
    if content.media_type in _ATTACHED_MESSAGE:
        return [plain_lines(undo_transfer(body, content.encoding))]
    if content.media_type in _SMIME or content.filename.lower() == b"smime.p7m":
        signed = signed_content(undo_transfer(body, content.encoding))
        return [plain_lines(signed)] if signed else []
    return []


def content_of(
    names: list[bytes], values: list[bytes], default_type: str = "text/plain"
) -> Content:
    return _read_content(
        values[names.index(_TYPE)][:_MAX_HEADER_BYTES] if _TYPE in names else b"",
        values[names.index(_ENCODING)][:100] if _ENCODING in names else b"",
        values[names.index(_DISPOSITION)][:_MAX_HEADER_BYTES] if _DISPOSITION in names else b"",
        default_type,
    )


@lru_cache(maxsize=256)
def _read_content(kind: bytes, encoding: bytes, disposition: bytes, default_type: str) -> Content:
    parameters = read_parameters(b"%s\n;%s" % (kind, disposition))
    found = _MEDIA_TYPE.match(kind)
    media_type = found[1].decode().lower() if found else default_type
    filename = parameters.get(b"filename") or parameters.get(b"name", b"")
    flow = parameters.get(b"format", b"") + b" " + parameters.get(b"delsp", b"")
    return Content(
        media_type,
        parameters.get(b"charset", b"").decode("latin-1"),
        encoding.strip(b' \t\n"').decode("latin-1").lower(),
        filename,
        parameters.get(b"boundary", b"").replace(b"\n", b"").rstrip(),
        # A multipart or a signature's wrapper is opened in place, whatever it is called.
        media_type.startswith(("text/", "message/"))
        and (bool(filename) or disposition.lstrip().lower().startswith(b"attachment")),
        media_type == "text/plain" and flow.lower() == b"flowed yes",
    )


def undo_transfer(body: bytes, encoding: str) -> bytes:
    if encoding.startswith("base64"):
        return decode_base64(body)
    if encoding.startswith("quoted"):
        return binascii.a2b_qp(body)
    return undo_uuencoding(body) if "uue" in encoding else body


def _split_multipart(body: bytes, boundary: bytes) -> list[bytes]:
    found = list(_between_boundaries(body, boundary)) if boundary else []
    if not found and (likely := _LIKELY_BOUNDARY.search(body, 0, _MAX_PREAMBLE_BYTES)):
        return list(_between_boundaries(body, likely[1]))
    return found


def _between_boundaries(body: bytes, boundary: bytes) -> Iterator[bytes]:
    delimiter = b"\n--" + boundary
    start = None
    position = 0
    reused = None
    # The boundary may also begin a longer one, so not every find is a part.
    for _ in range(5 * MAX_PARTS):
        found = find(body, delimiter, position)
        if found < 0:
            break
        position = found + len(delimiter)
        if not (ending := _AFTER_BOUNDARY.match(body, position)):
            continue
        is_end = bool(ending[1])
        is_last = is_end and find(body, delimiter, position) < 0
        if is_end and not is_last:
            reused = _reused(body, boundary) if reused is None else reused
            if reused == boundary + b"--":
                continue
        if start is not None:
            yield body[start:found]
        if is_last or (is_end and not reused):
            return
        start = None if is_end else ending.end()
    if start is not None:
        yield body[start:]


def _reused(body: bytes, boundary: bytes) -> bytes:
    """Return the boundary of a multipart inside whose lines look like the end of this one."""
    for inner in (boundary + b"--", boundary):
        forms = (b'="%s"', b"=%s\n", b"=%s;")
        if any(find(body, form % inner) >= 0 for form in forms):
            return inner
    return b""
