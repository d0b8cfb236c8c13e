"""A nameless file of byte strings, so that memory does not grow with the mail."""

import os
import tempfile
from collections.abc import Sequence
from itertools import accumulate
from typing import Self

from spamfilter.errors import StoreError

Slot = tuple[int, int]
"""Where a string lies in a spool: its length and its offset."""


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by __exit__)
        self._size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def keep(self, strings: Sequence[bytes]) -> list[Slot]:
        lengths = list(map(len, strings))
        *offsets, self._size = accumulate(lengths, initial=self._size)
        data = memoryview(b"".join(strings))
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise StoreError(
                f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                "The model is unchanged. Make room there, or set TMPDIR."
            ) from error
        return list(zip(lengths, offsets, strict=True))

    def fetch(self, slot: Slot) -> bytes:
        return os.pread(self._file.fileno(), *slot)
