"""Walk a message's MIME tree as leniently as a mail reader does."""

import binascii
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from spamfilter.message.decoding import decode_base64, decode_text
from spamfilter.message.headers import plain_lines, split_headers, unquote_from
from spamfilter.system.scanning import find

# Past these limits the rest of a message is left unread, and it is scored on what came before.
MAX_PARTS = 200
MAX_DEPTH = 30
MAX_PART_BYTES = 256 * 1024
_MAX_PREAMBLE_BYTES = 16 * 1024

_TYPE, _ENCODING, _DISPOSITION = (
    b"content-type",
    b"content-transfer-encoding",
    b"content-disposition",
)
_MEDIA_TYPE = re.compile(rb"[\s\"]*([\w.+-]+/[\w.+-]+)")
_PARAMETER = re.compile(
    rb"[;\s](boundary|charset|name|filename)(?:\*0)?\*?\s*+=\s*+(?:\"([^\"]*+)|([^;\s]*+))",
    re.IGNORECASE,
)
_AFTER_BOUNDARY = re.compile(rb"(--)?[ \t]*+(?:\n|\Z)")
_LIKELY_BOUNDARY = re.compile(rb"\n--(\S{1,200}+)[ \t]*+\n(?i:content-)")
# An image or a font in a "data:" address can be far longer than the text after it.
_INLINE_FILE = re.compile(rb";base64,[\w+/=%\n]*+")
_ATTACHED_MESSAGE = ("message/rfc822", "message/global")


class Content(NamedTuple):
    """What a part's headers say about it."""

    media_type: str
    charset: str
    encoding: str
    filename: bytes
    boundary: bytes


class Part(NamedTuple):
    content: Content
    body: bytes

    def text(self) -> str:
        data = _undo_transfer(unquote_from(self.body), self.content.encoding)
        if len(data) > MAX_PART_BYTES:
            data = _INLINE_FILE.sub(b"", data)
        return decode_text(data[:MAX_PART_BYTES], self.content.charset)


def walk(names: list[bytes], values: list[bytes], body: bytes) -> list[Part]:
    """List every part in reading order. One that holds others comes first, with an empty body."""
    parts = []
    # A stack and not recursion, which would keep a copy of the message for each level.
    waiting: list[tuple[bytes, int, str]] = []
    depth, default_type = 0, "text/plain"
    while True:
        content = _read_content(
            values[names.index(_TYPE)][:2000] if _TYPE in names else b"",
            values[names.index(_ENCODING)][:100] if _ENCODING in names else b"",
            values[names.index(_DISPOSITION)][:2000] if _DISPOSITION in names else b"",
            default_type,
        )
        if depth < MAX_DEPTH and (children := _children(content, body)):
            is_digest = content.media_type == "multipart/digest"
            child_type = "message/rfc822" if is_digest else "text/plain"
            waiting += [(child, depth + 1, child_type) for child in reversed(children)]
            body = b""
        parts.append(Part(content, body))
        if not waiting or len(parts) == MAX_PARTS:
            return parts
        entity, depth, default_type = waiting.pop()
        names, values, body = split_headers(entity)


def _children(content: Content, body: bytes) -> list[bytes]:
    if content.media_type in _ATTACHED_MESSAGE:
        return [plain_lines(_undo_transfer(body, content.encoding))]
    if content.media_type.startswith("multipart/"):
        return _split_multipart(b"\n" + body, content.boundary)
    return []


@lru_cache(maxsize=512)
def _read_content(kind: bytes, encoding: bytes, disposition: bytes, default_type: str) -> Content:
    found = _PARAMETER.findall(b"%s;%s" % (kind, disposition))
    parameters = {name.lower(): quoted or bare for name, quoted, bare in reversed(found)}
    media_type = _MEDIA_TYPE.match(kind)
    return Content(
        media_type[1].decode().lower() if media_type else default_type,
        parameters.get(b"charset", b"").decode("latin-1"),
        encoding.strip(b' \t\n"').decode("latin-1").lower(),
        parameters.get(b"filename") or parameters.get(b"name", b""),
        parameters.get(b"boundary", b"").replace(b"\n", b"").rstrip(),
    )


def _undo_transfer(body: bytes, encoding: str) -> bytes:
    if encoding.startswith("base64"):
        return decode_base64(body)
    return binascii.a2b_qp(body) if encoding.startswith("quoted") else body


def _split_multipart(body: bytes, boundary: bytes) -> list[bytes]:
    children = list(_between_boundaries(body, boundary)) if boundary else []
    if not children and (likely := _LIKELY_BOUNDARY.search(body, 0, _MAX_PREAMBLE_BYTES)):
        return list(_between_boundaries(body, likely[1]))
    return children


def _between_boundaries(body: bytes, boundary: bytes) -> Iterator[bytes]:
    delimiter = b"\n--" + boundary
    start = None
    position = 0
    # The boundary may also begin a longer one, so not every find is a part.
    for _ in range(5 * MAX_PARTS):
        found = find(body, delimiter, position)
        if found < 0:
            break
        position = found + len(delimiter)
        if ending := _AFTER_BOUNDARY.match(body, position):
            if start is not None:
                yield body[start:found]
            if ending[1]:
                return
            start = ending.end()
    if start is not None:
        yield body[start:]
