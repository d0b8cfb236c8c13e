"""Number tokens as they are first seen: a hash table that is probed a whole array at a time."""

import numpy as np

from spamfilter.system.arrays import Integers, Tokens

UNKNOWN = 0
# A sparse table settles most look-ups in one probe.
_SLOTS_PER_TOKEN = 3
# Placing a token visits its slot three times, and the slots of this many stay in the cache.
_PLACED_AT_ONCE = 16384
_NO_TOKEN = np.iinfo(np.uint64).max


class Vocabulary:
    """Maps tokens to columns from 1 up. Column 0 stands for every unknown token."""

    def __init__(self) -> None:
        self.width = 1
        self._tokens: Tokens = np.full(1, _NO_TOKEN, np.uint64)
        self._slots: Integers = np.zeros(1, np.int32)

    @property
    def tokens(self) -> Tokens:
        """The token of each column."""
        return self._tokens[: self.width]

    @property
    def memory_bytes(self) -> int:
        return self._tokens.nbytes + self._slots.nbytes

    def find(self, tokens: Tokens) -> Integers:
        """Return the column of each token, or UNKNOWN."""
        slots = self._first_slots(tokens)
        columns = self._slots.take(slots).astype(np.intp)
        waiting = ((self._tokens.take(columns) != tokens) & (columns != UNKNOWN)).nonzero()[0]
        step = 0
        while len(waiting):
            step += 1
            found = self._slots.take(slots.take(waiting) + step, mode="wrap").astype(np.intp)
            columns[waiting] = found
            is_other = self._tokens.take(found) != tokens.take(waiting)
            waiting = waiting.compress(is_other & (found != UNKNOWN))
        return columns

    def add(self, tokens: Tokens, found: Integers | None = None) -> Integers:
        """Return the column of each of these distinct tokens, giving one to any that is new.

        A caller that has just run `find` on them can hand over what it `found`, to be filled in.
        """
        columns = self.find(tokens) if found is None else found
        unknown = (columns == UNKNOWN).nonzero()[0]
        start = self.width
        self.reserve(start + len(unknown))
        self.width += len(unknown)
        self._tokens[start : self.width] = tokens.take(unknown)
        self._place(start, self.width)
        columns[unknown] = np.arange(start, self.width)
        return columns

    def reserve(self, width: int) -> None:
        """Make room for that many columns."""
        if width > len(self._tokens):
            self._slots = np.zeros(1 << (width * _SLOTS_PER_TOKEN).bit_length(), np.int32)
            grown = np.empty(len(self._slots) // _SLOTS_PER_TOKEN, np.uint64)
            grown[: self.width] = self.tokens
            self._tokens = grown
            for start in range(1, self.width, _PLACED_AT_ONCE):
                self._place(start, min(start + _PLACED_AT_ONCE, self.width))

    def _place(self, start: int, stop: int) -> None:
        """Find a slot for each of those columns."""
        columns = np.arange(start, stop, dtype=np.int32)
        slots = self._first_slots(self._tokens[start:stop])
        while len(columns):
            # Of several that claim one free slot the last wins, and the rest move on.
            owners = self._slots.take(slots)
            self._slots[slots] = np.where(owners == UNKNOWN, columns, owners)
            lost = (self._slots.take(slots) != columns).nonzero()[0]
            columns, slots = columns.take(lost), (slots.take(lost) + 1) & (len(self._slots) - 1)

    def _first_slots(self, tokens: Tokens) -> Integers:
        return tokens.view(np.int64) & (len(self._slots) - 1)
