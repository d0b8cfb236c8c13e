"""This host's note of its last commit to a remote store, which shows up a store that lost it."""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from spamfilter.store.base import Header
from spamfilter.system.home import make_home
from spamfilter.system.ownership import make_folder


class Receipt(NamedTuple):
    revision: int = 0
    mark: str = ""
    messages: int = 0
    lost: int = 0
    """How many messages the store held before it lost them, until that is made good."""

    def header(self) -> Header:
        return Header(revision=self.revision, lineage=[self.mark] if self.revision else ())

    def missing(self, header: Header) -> int:
        """Return how many messages the store once held, if it has lost most of them, else 0."""
        is_gone = header.descends_from(self.header()) is False
        held = max(self.lost, self.messages if is_gone else 0)
        return held if 2 * sum(header.messages) < held else 0

    def after(self, before: Header, header: Header) -> "Receipt":
        """Return the receipt of a commit. Learning a little more does not make a loss good."""
        is_import = bool(before.model_id) and header.model_id != before.model_id
        lost = 0 if is_import else self.missing(before)
        held = sum(header.messages)
        return Receipt(header.revision, header.lineage[0], held, lost if 2 * held < lost else 0)


def read(path: str) -> Receipt:
    try:
        with open(path) as file:
            revision, mark, *counts = json.load(file)
        return Receipt(int(revision), str(mark), *map(int, counts))
    except (OSError, ValueError, TypeError):
        return Receipt()


def write(path: str, receipt: Receipt) -> None:
    """Call it under the store's lock. The commit stands even if no note can be kept."""
    folder = os.path.dirname(path)
    with suppress(OSError):
        make_home(os.path.dirname(folder))
        make_folder(folder)
        with open(path, "w") as file:
            json.dump(receipt, file)
