"""Who a message says that it is from: an address, and perhaps a mailing list."""

import re
from functools import lru_cache
from typing import NamedTuple

from spamfilter.message.domains import registered_domain
from spamfilter.message.headers import squeeze

MAX_VALUE_BYTES = 2000

HOST = rb"([\w.\x80-\xff-]++)"
BARE_ADDRESS = re.compile(rb"(?<![^<>@\s,:])[^<>@\s,:]*+@" + HOST)
_ANGLED_ADDRESS = re.compile(rb"<\s*+[^<>@\s]*+@" + HOST)
_ASIDE = re.compile(rb'"(?:[^"\\]++|\\.)*"|\([^()]*+\)')


class Address(NamedTuple):
    address: str
    domain: str
    """The registered domain."""


def first_values(names: list[bytes], values: list[bytes]) -> dict[bytes, bytes]:
    """Return the first header of each name. One that is padded or too long is cut down."""
    first = dict(zip(names[::-1], values[::-1], strict=True))
    for name, value in first.items():
        if len(value) > MAX_VALUE_BYTES:
            first[name] = squeeze(value, MAX_VALUE_BYTES)
    return first


def domain_of(host: bytes) -> str:
    return registered_domain(host.decode(errors="replace"))


@lru_cache(maxsize=4096)
def read_address(value: bytes) -> Address:
    """Read a header's first address, in lower case. A name or a comment cannot pose as it."""
    bare = _ASIDE.sub(b"", value)
    found = _ANGLED_ADDRESS.search(bare) or BARE_ADDRESS.search(bare)
    if not found:
        return Address("", "")
    return Address(found[0].decode(errors="replace").lstrip("< \t\n").lower(), domain_of(found[1]))


def read_source(first: dict[bytes, bytes]) -> str:
    """Return the list's identifier (RFC 2919) if there is one, or else the sender's address."""
    value = first.get(b"list-id")
    if value and (identifier := b"".join(value.rpartition(b"<")[2].partition(b">")[0].split())):
        return identifier.decode(errors="replace").lower()
    return read_address(first.get(b"from", b"")).address
