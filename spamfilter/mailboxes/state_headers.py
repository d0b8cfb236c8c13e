"""The headers in which mail programs keep a stored message's state."""

import hashlib
import re

import stringzilla

from spamfilter.mailboxes.base import Mail
from spamfilter.mailboxes.marks import Mark, marks_of
from spamfilter.message.stamp import header_span
from spamfilter.system.scanning import find

# Stops at the end of the headers. Thunderbird's bits are 0x0008 in the first status word and
# 0x00200000 in the second; Dovecot and mutt write D.
_DELETED = re.compile(
    rb"\n(?:\r?\n|X-(Mozilla-Status: *+[0-9a-fA-F]{3}[89a-fA-F]"
    rb"|Mozilla-Status2: *+[0-9a-fA-F]{2}[2367abefABEF][0-9a-fA-F]{5}"
    rb"|Status: *+[AFT]*+D[AFT]*+ *+\r?\n))"
)
_MARKS = re.compile(
    rb"^(Status|X-Status|X-Keywords|X-Mozilla-Status|X-Mozilla-Keys):(.*+(?:\n[ \t].*+)*)",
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


class NumberedMail(UnnamedMail):
    """Mail from a file of many. Its number can pass to another, so its source carries a check."""

    __slots__ = ()

    @property
    def place(self) -> str:
        """The source without the check: `PATH:N`."""
        # By position, since the property below hides the field `source`.
        return self[1]

    @property
    def source(self) -> str:
        return f"{self[1]}@{_check(self.raw)}"

    def passes(self, check: str) -> bool:
        """Is it the message that the check was made for, perhaps given its first flags since?"""
        headers = headers_of(self.raw)
        as_delivered = _without_state(headers)[1:] + self.raw[len(headers) :]
        return check in (_check(self.raw), _check(as_delivered))


def _check(raw: bytes) -> str:
    # A tenth of the time of zlib's CRC, and bulk classifying prints one for each message.
    digest: int = stringzilla.hash(raw)
    return digest.to_bytes(8).hex()[:8]


def content_key(separator: bytes, raw: bytes) -> str:
    """Digest every byte of a message that a change of flags leaves alone."""
    headers = headers_of(raw)
    digest = hashlib.sha256(separator + _without_state(headers))
    digest.update(memoryview(raw)[len(headers) :])
    return digest.hexdigest()[:32]


def _without_state(headers: bytes) -> bytes:
    return _STATE.sub(b"", b"\n" + headers)


def headers_of(raw: bytes) -> bytes:
    return raw[: header_span(raw)[1]]


def is_deleted(raw: bytes) -> bool:
    if find(raw, b"-Status") < 0:
        return False
    # The first line has no line break before it.
    found = _DELETED.search(b"\n" + raw if raw.startswith((b"X-", b"\n", b"\r")) else raw)
    return bool(found and found[1])


def marks_in(raw: bytes) -> Mark:
    marks = Mark.NONE
    for name, value in _MARKS.findall(headers_of(raw)):
        if name == b"Status":
            marks |= Mark.SEEN * (b"R" in value)
        elif name == b"X-Status":
            if re.fullmatch(rb"[ADFT\s]*", value):  # Other programs use the name for words.
                marks |= Mark.ANSWERED * (b"A" in value) | Mark.FLAGGED * (b"F" in value)
        elif name == b"X-Mozilla-Status":
            if digits := re.match(rb" *([0-9a-fA-F]{4})", value):
                # Thunderbird's lowest three bits are ours.
                marks |= int(digits[1], 16) & (Mark.SEEN | Mark.ANSWERED | Mark.FLAGGED)
        else:
            marks |= marks_of(value.decode("latin-1").replace(",", " ").split())
    return marks


def is_folder_data(raw: bytes) -> bool:
    """Recognise the pseudo-message that IMAP servers keep at the top of an mbox."""
    return bool(_FOLDER_DATA.search(headers_of(raw)))
