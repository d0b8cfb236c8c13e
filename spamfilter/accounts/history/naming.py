"""What a message is called: for a reader, and as a PATH."""

import os

from spamfilter.accounts.history.acts import Heading
from spamfilter.mailboxes.base import Mail
from spamfilter.mailboxes.imap.address import IMAP_SCHEMES
from spamfilter.mailboxes.state_headers import NumberedMail, headers_of
from spamfilter.message.decoding import decode_header
from spamfilter.message.headers import plain_lines, split_headers, squeeze
from spamfilter.system.display import printable

MAX_CHARACTERS = 200
# An encoded word can take this many bytes for each character.
_MAX_BYTES = 12 * MAX_CHARACTERS
_PIPES = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


def read_heading(raw: bytes) -> Heading:
    names, values, _ = split_headers(plain_lines(headers_of(raw)))

    def text(name: bytes) -> str:
        value = squeeze(values[names.index(name)], _MAX_BYTES) if name in names else b""
        return " ".join(printable(decode_header(value, "")).split())[:MAX_CHARACTERS]

    return Heading(text(b"from"), text(b"subject"))


def lasting_source(mail: Mail) -> str:
    """Return a PATH for a message that holds in any directory, and when its neighbours leave."""
    if not isinstance(mail, NumberedMail):
        return lasting_path(mail.source)
    file = lasting_path(mail.place.rpartition(":")[0])
    return file and f"{file}@{mail.key}"


def lasting_path(path: str) -> str:
    """Return a PATH in absolute form, or nothing if it can be read only once."""
    if path in ("", "-") or path.startswith(_PIPES):
        return ""
    return path if path.startswith(IMAP_SCHEMES) else os.path.abspath(path)
