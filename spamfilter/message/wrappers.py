"""Find the mail inside mail: under a SpamAssassin report, or attached to a forward."""

import re

from spamfilter.message.headers import plain_lines, split_headers
from spamfilter.message.mime import (
    MAX_DEPTH,
    MAX_PARTS,
    Content,
    children,
    content_of,
    undo_transfer,
)
from spamfilter.system.scanning import find

# Each scanner on the way may wrap the last one's report.
_MAX_WRAPPERS = 5
# A report's words are the site's to choose and translate, but this mark on the original is fixed.
_MARK = b"x-spam-type"
_MARKED = re.compile(rb';\s*+%s\s*+=\s*+"?original\b' % _MARK)
_MESSAGE_TYPES = ("message/rfc822", "message/global")
_RECEIPT_TYPES = ("delivery-status", "disposition-notification")


def original(raw: bytes) -> bytes:
    """Return the message inside a SpamAssassin report, or `raw` itself if it is no report."""
    for _ in range(_MAX_WRAPPERS):
        if find(raw, _MARK) < 0 or not (inner := _reported(raw)):
            break
        raw = inner
    return raw


def _reported(raw: bytes) -> bytes:
    content, _, body = _open(plain_lines(raw))
    parts = children(content, body) if content.media_type == "multipart/mixed" else []
    # The report comes first and the original second. Any deeper, someone has forwarded it.
    if len(parts) < 2:
        return b""
    content, declared_type, body = _open(parts[1])
    return undo_transfer(body, content.encoding) if _MARKED.search(declared_type) else b""


def forwarded(raw: bytes) -> list[bytes]:
    """Return the messages attached to this one. What a bounce returns is not forwarded."""
    attached = []
    waiting = [(plain_lines(original(raw)), 0, "text/plain")]
    for _ in range(5 * MAX_PARTS):
        if not waiting:
            break
        entity, depth, default_type = waiting.pop()
        content, _, body = _open(entity, default_type)
        if content.media_type.endswith(_RECEIPT_TYPES):
            return []
        if content.media_type in _MESSAGE_TYPES or content.filename.lower().endswith(b".eml"):
            attached.append(undo_transfer(body, content.encoding))
        elif content.media_type.startswith("multipart/") and depth < MAX_DEPTH:
            is_digest = content.media_type == "multipart/digest"
            child_type = "message/rfc822" if is_digest else "text/plain"
            waiting += [(child, depth + 1, child_type) for child in children(content, body)[::-1]]
    return [message for message in attached if message.strip()]


def _open(entity: bytes, default_type: str = "text/plain") -> tuple[Content, bytes, bytes]:
    """Return what an entity holds, its Content-Type as written, and its body."""
    names, values, body = split_headers(entity)
    declared_type = values[names.index(b"content-type")] if b"content-type" in names else b""
    return content_of(names, values, default_type), declared_type, body
