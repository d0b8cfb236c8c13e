"""The headers in which mail programs keep a stored message's state."""

import hashlib
import re

from spamfilter.mailboxes.base import Mail
from spamfilter.message.stamp import header_span

# Stops at the end of the headers. Thunderbird's bits are 0x0008 in the first status word and
# 0x00200000 in the second; Dovecot and mutt write D.
_DELETED = re.compile(
    rb"\n(?:\r?\n|X-(Mozilla-Status: *+[0-9a-fA-F]{3}[89a-fA-F]"
    rb"|Mozilla-Status2: *+[0-9a-fA-F]{2}[2367abefABEF][0-9a-fA-F]{5}"
    rb"|Status: *+[AFT]*+D[AFT]*+ *+\r?\n))"
)
_SEEN = re.compile(
    rb"^(?:Status: *+O?R|X-Status: *+[DFT]*+A|X-Mozilla-Status: *+[0-9a-fA-F]{3}[^048cC])",
    re.MULTILINE,
)
_STATE = re.compile(
    rb"\n(?:Status|Content-Length|Lines|X-(?:Status|Keywords|UID|IMAPbase|Mozilla-\w+)):"
    rb"[^\n]*+(?:\n[ \t][^\n]*+)*",
    re.IGNORECASE,
)
_FOLDER_DATA = re.compile(rb"^Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA", re.M)


class UnnamedMail(Mail):
    """Mail from a file that gives it no lasting name, so its content serves as its key."""

    __slots__ = ()

    @property
    def key(self) -> str:
        # Worked out on demand, because most readers never ask.
        return content_key(self.separator, self.raw)


def content_key(separator: bytes, raw: bytes) -> str:
    """Digest every byte of a message that a change of flags leaves alone."""
    headers = headers_of(raw)
    digest = hashlib.sha256(separator + _STATE.sub(b"", b"\n" + headers))
    digest.update(memoryview(raw)[len(headers) :])
    return digest.hexdigest()[:32]


def headers_of(raw: bytes) -> bytes:
    return raw[: header_span(raw)[1]]


def is_deleted(raw: bytes) -> bool:
    # The first line has no line break before it.
    found = _DELETED.match(b"\n" + raw[:40]) or _DELETED.search(raw)
    return bool(found and found[1])


def is_seen(raw: bytes) -> bool:
    return bool(_SEEN.search(headers_of(raw)))


def is_folder_data(raw: bytes) -> bool:
    """Recognise the pseudo-message that IMAP servers keep at the top of an mbox."""
    return bool(_FOLDER_DATA.search(headers_of(raw)))
