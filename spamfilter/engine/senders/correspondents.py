"""The people whom the user has written to, and those of them who are allowed no longer."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spamfilter.engine.senders.files import ListFile, TextFile, editing

_EXCLUSIONS_NAME = "not-correspondents.txt"
_PREFACE = "# Not allowed for having been written to: the address, why, and since when."
_OWN, _REMOVED = "own", "removed"


class Exclusion(NamedTuple):
    address: str
    why: str
    """`own`, `removed`, or the identity of the message that was junked, in hexadecimal."""
    since: int


class Correspondents:
    """Changes to it are saved only within `changing_correspondents`."""

    def __init__(self, addresses: Iterable[str], exclusions: Iterable[Exclusion]) -> None:
        self.addresses = set(addresses)
        self.exclusions = set(exclusions)

    def add(self, written: Mapping[str, float]) -> None:
        """Allow addresses, each given with the time of the last message to it."""
        own = {each.address for each in self.exclusions if each.why == _OWN}
        self._lift(
            lambda each: each.why != _OWN and written.get(each.address, -math.inf) > each.since
        )
        excluded = {each.address for each in self.exclusions}
        self.addresses |= {a for a in written if a not in excluded and _untagged(a) not in own}

    def note_own(self, addresses: Iterable[str]) -> None:
        """Exclude the user's own addresses for good, since spam often claims to come from them."""
        own = set(map(_untagged, addresses))
        self.exclusions |= {Exclusion(address, _OWN, 0) for address in own}
        self.exclusions -= {
            e for e in self.exclusions if e.why != _OWN and _untagged(e.address) in own
        }
        self.addresses = {address for address in self.addresses if _untagged(address) not in own}

    def remove(self, address: str, junked: bytes = b"") -> None:
        """Stop allowing an address until it is written to again. `junked` is a message from it."""
        if address in self.addresses or address in self.withdrawn:
            self.addresses.discard(address)
            self.exclusions.add(Exclusion(address, junked.hex() or _REMOVED, int(time.time())))

    def pardon(self, identities: Collection[bytes]) -> None:
        """Take back what junking these messages did."""
        messages = {identity.hex() for identity in identities}
        self._lift(lambda each: each.why in messages)

    @property
    def withdrawn(self) -> set[str]:
        """The addresses that were allowed once, and may be again."""
        return {each.address for each in self.exclusions if each.why != _OWN}

    def _lift(self, is_over: Callable[[Exclusion], bool]) -> None:
        """End some exclusions, and allow each address that has no other."""
        before = self.withdrawn
        self.exclusions = {each for each in self.exclusions if not is_over(each)}
        self.addresses |= before - self.withdrawn


def load_correspondents(home: str) -> Correspondents:
    exclusions = []
    for line in _exclusions_file(home).refresh():
        with suppress(ValueError):
            address, why, since = line.split()
            exclusions.append(Exclusion(address, why, int(since)))
    return Correspondents(ListFile(home, "correspondent").refresh(), exclusions)


@contextmanager
def changing_correspondents(home: str) -> Iterator[Correspondents]:
    """Save what the block changes."""
    with editing(home):
        before = load_correspondents(home)
        now = Correspondents(before.addresses, before.exclusions)
        yield now
        if now.exclusions != before.exclusions:
            lines = (" ".join(map(str, each)) for each in sorted(now.exclusions))
            _exclusions_file(home).write([_PREFACE, *lines])
        added, removed = now.addresses - before.addresses, before.addresses - now.addresses
        ListFile(home, "correspondent").change(sorted(added), removed)


def _exclusions_file(home: str) -> TextFile:
    return TextFile(os.path.join(home, _EXCLUSIONS_NAME))


def _untagged(address: str) -> str:
    user, _, host = address.rpartition("@")
    return f"{user.partition('+')[0]}@{host}"
