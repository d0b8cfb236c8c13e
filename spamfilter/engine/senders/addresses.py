"""Addresses, as a header gives them and as a list names them.

Both are brought to one spelling. A header's letters are never mapped to others that resemble them,
as Unicode's lower case and IDNA would do, so a look-alike stays another sender.
"""

import re
import unicodedata
from collections.abc import Iterator

from spamfilter.message.authentication import without_comments
from spamfilter.message.claims import SEPARATOR
from spamfilter.message.domains import MAX_HOST_CHARACTERS, registered_domain
from spamfilter.system.patterns import seldom

_USER = r"[\w!#$%&'+/=?^`{|}~.-]"
_HOST = r"[a-z\d_-]++(?:\.[a-z\d_-]++)*+"
ENTRY = seldom(rf"{_USER}++@{_HOST}|@[a-z\d_-]++\.{_HOST}")
"""An address or an `@domain`, as the lists spell it."""

_QUOTED = seldom(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ANGLED = seldom(r"<([^<>]*+)>")
_WORD = seldom(r"[^\s<>:]++", re.ASCII)
_WHOLE_DOMAIN = seldom(r"(?:\*?@)?(?:\*?\.)?([^@\s]+)")


def read_addresses(value: str) -> list[str]:
    """Return every address in a header, well formed or not. No name or comment can pose as one."""
    found = []
    for mailbox in re.split("[,;]", _QUOTED.sub('"', without_comments(value))):
        words = _WORD.findall(" ".join(_ANGLED.findall(mailbox)) or mailbox)
        found += [_spell(word) for word in words if "@" in word]
    return found


def read_senders(from_headers: str) -> tuple[list[str], str | None]:
    """Return a message's From addresses, and its sender if there is just one.

    Of several, a server may have checked one while the reader is shown another.
    """
    headers = from_headers.split(SEPARATOR)
    addresses = [address for header in headers for address in read_addresses(header)]
    is_sole = len(headers) == len(addresses) == 1 and is_address(addresses[0])
    return addresses, addresses[0] if is_sole else None


def is_address(text: str) -> bool:
    return not text.startswith("@") and bool(ENTRY.fullmatch(text))


def read_entries(text: str) -> list[str]:
    """Read what a person wrote, such as `Ann <ann@example.org>`. A mistake gives nothing."""
    text = unicodedata.normalize("NFC", text).lower().strip()
    domain = _WHOLE_DOMAIN.fullmatch(text)
    found = [_spell(f"@{domain[1]}")] if domain else read_addresses(text)
    entries = [re.sub(r"^\*(?=@)|\.$", "", entry) for entry in found]
    # Bytes that are not UTF-8 come as surrogates, which are not printable.
    is_sound = all(map(ENTRY.fullmatch, entries)) and "".join(text.split()).isprintable()
    return entries if is_sound else []


def entries_covering(address: str) -> Iterator[str]:
    """Yield each entry that would cover an address, the narrowest first."""
    user, _, host = address.rstrip(".").rpartition("@")
    yield f"{user}@{host}"
    labels = host[-MAX_HOST_CHARACTERS:].split(".")
    # Above the registered domain, as in `@co.uk`, lie other people's.
    for start in range(len(labels) - registered_domain(host).count(".")):
        yield "@" + ".".join(labels[start:])


def _spell(address: str) -> str:
    address = address.encode(errors="replace").lower().decode()
    if address.isascii():
        return address
    user, _, host = address.rpartition("@")
    labels = (
        label if label.isascii() else "xn--" + label.encode("punycode").decode()
        for label in host[-MAX_HOST_CHARACTERS:].split(".")
    )
    return f"{user}@{'.'.join(labels)}"
