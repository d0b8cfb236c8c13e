"""Choose messages by their Gmail labels. A Takeout export holds every folder in one file."""

import csv
import re
import unicodedata
from collections.abc import Collection, Generator, Iterator
from functools import lru_cache
from threading import Event

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.folder_names import role_by_name
from spamfilter.mailboxes.state_headers import marks_in
from spamfilter.message.decoding import decode_header

# Stops at the end of the headers.
_LABELS = re.compile(rb"\n(?:\r?\n|X-Gmail-Labels:([^\n]*+(?:\n[ \t][^\n]*+)*))")
_MAX_LABEL_BYTES = 16 << 10


class GmailSelection(Mailbox):
    """The part of a mailbox chosen by `labels`: any of `A,B`, and none of `-C,-D`."""

    marks_are_headers = True

    def __init__(self, whole: Mailbox, labels: str, as_ham: bool) -> None:
        super().__init__(f"{whole.name}#{labels}" if labels else whole.name)
        self.failures, self.not_mail = whole.failures, whole.not_mail
        self._whole = whole
        self._named = _parse(labels)
        self._wanted = {name for name in self._named if not name.startswith("-")}
        self._unwanted = {name[1:] for name in self._named - self._wanted}
        self._as_ham = as_ham
        self._left_out = 0

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        found: set[str] = set()
        self._left_out = 0
        # Whoever names one message as ham means it, wherever Gmail had put it.
        only_ham = self._as_ham and not self.is_single
        for mail in self._whole.read(keys):
            labels = _labels_of(mail.raw)
            found |= labels
            if labels & self._unwanted or (self._wanted and not labels & self._wanted):
                continue
            if only_ham and not {"junk", "trash"}.isdisjoint(
                map(role_by_name, labels - self._wanted)
            ):
                self._left_out += 1
            else:
                yield mail
        if keys is None and (unknown := (self._wanted | self._unwanted) - found):
            known = f"Its labels are: {', '.join(sorted(found))}" if found else "It has no labels"
            raise MailboxError(
                f"No message in {self._whole.name} has the Gmail label {min(unknown)!r}. {known}."
            )

    def listing(self) -> list[Listing]:
        return [Listing(mail.key, marks_in(mail.raw)) for mail in self.read()]

    def version(self) -> str | None:
        return self._whole.version()

    @property
    def is_single(self) -> bool:
        return not self._named and self._whole.is_single

    def changes(self, stop: Event, seconds: float) -> Generator[bool, None, None]:
        return self._whole.changes(stop, seconds)

    def remarks(self) -> list[str]:
        left_out = f"{self.name}: left out {self._left_out:,} that Gmail labels as spam or trash."
        return self._whole.remarks() + ([left_out] if self._left_out else [])


def _labels_of(raw: bytes) -> frozenset[str]:
    found = _LABELS.search(b"\n" + raw if raw.startswith(b"X-Gmail-Labels:") else raw)
    return _decode(found[1][:_MAX_LABEL_BYTES]) if found and found[1] else frozenset()


@lru_cache(maxsize=1024)
def _decode(value: bytes) -> frozenset[str]:
    return _parse(decode_header(value, ""))


def _parse(labels: str) -> frozenset[str]:
    """Split a comma list, in which a name that holds a comma is quoted."""
    line = " ".join(unicodedata.normalize("NFC", labels).casefold().split())
    names = next(csv.reader([line], skipinitialspace=True))
    return frozenset(filter(None, map(str.strip, names)))
