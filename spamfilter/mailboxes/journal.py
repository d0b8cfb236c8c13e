"""Change a locked mbox in place, so that a crash at any moment can be mended.

A live mbox is never replaced by renaming: a waiting delivery would go to the old file. Instead
what is to be written goes to a journal first. Mail may be delivered between a crash and its
recovery; that only ever adds to the end of the file.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from operator import eq
from typing import NamedTuple

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.durable import recovery_path, remove_durably, write_durably
from spamfilter.mailboxes.framing import BLOCK_BYTES, LOOKAHEAD, Framed, is_classic, split_mbox
from spamfilter.mailboxes.state_headers import content_key


class Span(NamedTuple):
    """A run of bytes in an open file."""

    descriptor: int
    start: int
    end: int

    @classmethod
    def rest(cls, descriptor: int, start: int = 0) -> "Span":
        return cls(descriptor, start, os.fstat(descriptor).st_size)

    @property
    def size(self) -> int:
        return self.end - self.start

    def blocks(self) -> Iterator[bytes]:
        for at in range(self.start, self.end, BLOCK_BYTES):
            yield os.pread(self.descriptor, min(BLOCK_BYTES, self.end - at), at)

    def entries(self) -> Iterator[Framed]:
        blocks = self.blocks()

        def read(size: int) -> bytes:
            return b"".join(next(blocks, b"") for _ in range(0, size, BLOCK_BYTES))

        return split_mbox(read)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for block in self.blocks():
            digest.update(block)
        return digest.hexdigest()


class Journal:
    """One line of JSON that says what is being done, then the bytes being written."""

    def __init__(self, home: str, mbox_path: str, descriptor: int) -> None:
        self._mbox_path = mbox_path
        self._mbox = descriptor
        self._path = journal_path(home, mbox_path)

    def append(self, entries: Span) -> None:
        """Add to the end of the mbox: all of `entries`, or none."""
        start = os.fstat(self._mbox).st_size
        if start:
            ending = os.pread(self._mbox, 3, max(start - 3, 0))
            if not ending.endswith((b"\n\n", b"\n\r\n")):
                start = self._write([b"\n" if ending.endswith(b"\n") else b"\n\n"], start)
        self._begin({"change": "append", "start": start}, [entries])
        try:
            self._write(entries.blocks(), start)
        except OSError:
            self._end_at(start)
            raise
        remove_durably(self._path)

    def shorten(self, start: int, kept: list[Span]) -> None:
        """Replace everything from `start` on with `kept`, which is shorter."""
        end = start + sum(span.size for span in kept)
        if end > start:
            # Nothing is written past the new end, so those bytes show whether it has been cut.
            surplus = Span.rest(self._mbox, end)
            plan = {"change": "shorten", "start": start, "size": surplus.end}
            header_bytes = self._begin(plan | {"surplus": surplus.digest()}, kept)
            with open(self._path, "rb") as journal:
                self._write(Span.rest(journal.fileno(), header_bytes).blocks(), start)
        self._end_at(end)

    def recover(self) -> None:
        """Undo an append, or finish a shortening, that was cut short."""
        if not os.path.exists(self._path):
            return
        with open(self._path, "rb") as journal:
            header = journal.readline()
            plan = json.loads(header)
            content = Span.rest(journal.fileno(), len(header))
            if plan["change"] == "append":
                self._undo_append(plan["start"], content)
            else:
                self._finish_shortening(plan["start"], plan["size"], plan["surplus"], content)
        remove_durably(self._path)

    def _undo_append(self, start: int, content: Span) -> None:
        found = Span.rest(self._mbox, start)
        written = _common_prefix(found, content)
        if written == content.size:
            return
        # A later delivery starts about where the two differ: its first bytes may match by chance.
        for later in range(start + written, max(start - 1, start + written - LOOKAHEAD), -1):
            if later == found.end or is_classic(os.pread(self._mbox, LOOKAHEAD, later)):
                if later > start:
                    self.shorten(start, [Span.rest(self._mbox, later)])
                return

    def _finish_shortening(self, start: int, size: int, surplus: str, content: Span) -> None:
        if Span(self._mbox, start + content.size, size).digest() == surplus:
            self.shorten(start, [content, Span.rest(self._mbox, size)])
            return
        # Either it was finished, or another program has since rewritten the mbox.
        present = {content_key(*entry[1:]) for entry in Span.rest(self._mbox).entries()}
        missing = [entry for entry in content.entries() if content_key(*entry[1:]) not in present]
        if missing:
            rescued = f"{self._path.removesuffix('.journal')}.{surplus[:8]}.mbox"
            write_durably(rescued, (separator + raw + b"\n" for _, separator, raw in missing))
            remove_durably(self._path)
            raise MailboxError(
                f"A rewrite of {self._mbox_path} was cut short, and another program has changed "
                f"it since. The {len(missing):,} messages that it now lacks are in {rescued}: "
                "open that in your mail program and move back those that you want."
            )

    def _begin(self, plan: dict[str, object], content: list[Span]) -> int:
        header = json.dumps(plan | {"mbox": self._mbox_path}).encode() + b"\n"
        write_durably(self._path, chain([header], *(span.blocks() for span in content)))
        return len(header)

    def _write(self, blocks: Iterable[bytes], at: int) -> int:
        for block in blocks:
            while block:
                count = os.pwrite(self._mbox, block, at)
                block, at = block[count:], at + count
        os.fsync(self._mbox)
        return at

    def _end_at(self, size: int) -> None:
        os.ftruncate(self._mbox, size)
        os.fsync(self._mbox)
        remove_durably(self._path)


def journal_path(home: str, mbox_path: str) -> str:
    return recovery_path(home, os.path.realpath(mbox_path), "journal")


def _common_prefix(one: Span, other: Span) -> int:
    count = 0
    for left, right in zip(one.blocks(), other.blocks(), strict=False):
        if left != right:
            return count + sum(takewhile(bool, map(eq, left, right)))
        count += len(left)
    return count
