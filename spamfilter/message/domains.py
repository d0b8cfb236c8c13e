"""Which domain a host belongs to, by the public suffix list (https://publicsuffix.org/list/)."""

import re
from contextlib import suppress
from functools import cache, lru_cache

from publicsuffixlist import PSLFILE

MAX_HOST_CHARACTERS = 253
_IP_ADDRESS = re.compile(r"[\d.]++|0x[\da-fx.]++|\[.*")


@cache
def _rules() -> frozenset[bytes]:
    # The library's own parser takes 25 times as long, and the hook would pay that on each message.
    # Comments and blank lines stay in the set, where they match no host.
    with open(PSLFILE, "rb") as file:
        return frozenset(file.read().split(b"\n"))


def is_ip_address(host: str) -> bool:
    return bool(_IP_ADDRESS.fullmatch(host))


def is_top_level(label: str) -> bool:
    name = label.lower().encode()
    return name in _rules() or b"*." + name in _rules() or b"co." + name in _rules()


@lru_cache(maxsize=16384)
def registered_domain(host: str) -> str:
    """Return `example.co.uk` for `Mail.Example.co.uk`. An IP address or a suffix is its own."""
    host = host[-MAX_HOST_CHARACTERS:].lower().strip(".")
    if is_ip_address(host):
        return host
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna")
    rules = _rules()
    domain = suffix = host.encode(errors="replace")
    while b"!" + suffix not in rules:
        parent = suffix.partition(b".")[2]
        if not parent or suffix in rules or b"*." + parent in rules:
            return domain.decode()
        domain, suffix = suffix, parent
    return suffix.decode()
