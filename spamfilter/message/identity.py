"""Which message this is, whatever delivery and storage did to it."""

import hashlib

from spamfilter.message.headers import end_of_headers, plain_lines, split_at

IDENTITY_BYTES = 16

# Stored models depend on these four and on the digest below: none may change.
# Only headers that the author wrote are named, since nobody can list all that servers add.
_AUTHOR_HEADERS = frozenset([b"cc", b"date", b"from", b"message-id", b"subject", b"to"])
# Servers refold headers, break long lines and add blank ones; an mbox quotes "From " with ">".
_UNSTABLE_BYTES = b" \t\n>"
# IMAP cannot carry NUL, so Dovecot sends 0x80 in its place.
_AS_FETCHED = bytes.maketrans(b"\0", b"\x80")
# Whatever lies beyond this is taken for the body.
_MAX_HEADER_BYTES = 256 * 1024


def identity(raw: bytes) -> bytes:
    """Return a digest of the author's headers and the body."""
    text = plain_lines(raw)
    names, values, body = split_at(text, end_of_headers(text, _MAX_HEADER_BYTES))
    lines = sorted(
        b"%s:%s\n" % (author_name, _stable(value))
        for name, value in zip(names, values, strict=True)
        if (author_name := name.lstrip(b">")) in _AUTHOR_HEADERS
    )
    digest = hashlib.sha256(b"".join(lines) + b"\n")
    digest.update(_stable(body))
    return digest.digest()[:IDENTITY_BYTES]


def _stable(text: bytes) -> bytes:
    return text.translate(_AS_FETCHED, _UNSTABLE_BYTES)
