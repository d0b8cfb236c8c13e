"""Maildir: a file for each message. Files are renamed, never edited."""

import errno
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from spamfilter.mailboxes import forms
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.durable import write_whole, writing
from spamfilter.mailboxes.files import is_litter, is_mail_entry
from spamfilter.system.disk import sync_folder

Outcome = TypeVar("Outcome")

# Mail only goes from new to cur, so a scan in this order cannot miss one on its way.
_PLACES = ("new", "cur")


def is_maildir(path: str | os.PathLike[str]) -> bool:
    """Archives drop empty folders, but a lone `new` among other mail is just a folder so named."""
    cur, new, tmp = (os.path.isdir(os.path.join(path, place)) for place in ("cur", "new", "tmp"))
    if cur or tmp or not new:
        return cur or new
    return all(
        name in ("new", "subscriptions") or name.startswith("maildir") or is_litter(name)
        for name in os.listdir(path)
    )


class Maildir(Mailbox):
    """A key is a file's name without its flags."""

    writable = True

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = os.path.abspath(path)
        self._files: dict[str, tuple[str, str]] = {}
        """For each key, as of the last scan: new or cur, and the file's name."""

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        self._scan()
        # A name starts with the time of delivery.
        for key in sorted(self._files if keys is None else self._files.keys() & keys):
            if loaded := self._follow(key, self._load):
                path, separator, raw = loaded
                yield Mail(raw, path, key, separator)

    def listing(self) -> list[Listing]:
        self._scan()
        return [
            Listing(key, "S" in (flags := name.partition(":")[2]) or "R" in flags)
            for key, (_, name) in self._files.items()
        ]

    def append(self, mails: Iterable[Mail]) -> None:
        with writing(self.path):
            self._create()
            for mail in mails:
                name = f"{_unique_name()},S={len(mail.raw)}"
                write_whole(self._join("tmp", name), self._join("new", name), [mail.raw])
            self._sync()

    def remove(self, keys: Collection[str]) -> None:
        with writing(self.path):
            self._scan()
            for key in keys:
                self._follow(key, lambda place, name: os.unlink(self._join(place, name)))
            self._sync()

    def move(self, keys: Collection[str], destination: Mailbox) -> None:
        if not isinstance(destination, Maildir):
            return super().move(keys, destination)

        def rename(place: str, name: str) -> None:
            path = self._join(place, name)
            key, colon, flags = name.partition(":")
            # mbsync's UID and Dovecot's keywords, the lower-case flags, hold in one folder only.
            key = re.sub(r",U=\d+", "", key)
            if key in destination._files:
                key = _unique_name()
            target = destination._join(place, key + colon + re.sub("[a-z]", "", flags))
            try:
                os.rename(path, target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                with open(path, "rb") as file:
                    write_whole(destination._join("tmp", _unique_name()), target, file)
                destination._sync()
                os.unlink(path)
            destination._files[key] = place, os.path.basename(target)

        with writing(destination.path):
            destination._create()
            destination._scan(with_deleted=True)
            self._scan()
            for key in keys:
                self._follow(key, rename)
            destination._sync()
            return self._sync()

    def _scan(self, with_deleted: bool = False) -> None:
        self._files = {}
        self.skipped = 0
        for place in self._places():
            for entry in filter(is_mail_entry, os.scandir(self._join(place))):
                key, _, flags = entry.name.partition(":")
                if "T" in flags and not with_deleted:
                    self.skipped += 1
                    continue
                # Two files can share a key when folders have been merged by hand.
                twin = self._files.get(key)
                if twin and os.path.exists(self._join(*twin)):
                    key = f"{key}/{place}{flags}"
                self._files[key] = place, entry.name

    def _follow(self, key: str, action: Callable[[str, str], Outcome]) -> Outcome | None:
        """Act on a message's file, which a mail reader may rename or delete at any moment."""
        while found := self._files.get(key):
            try:
                return action(*found)
            except FileNotFoundError:
                self._scan()
                if self._files.get(key) == found:
                    raise
        return None

    def _load(self, place: str, name: str) -> tuple[str, bytes, bytes]:
        path = self._join(place, name)
        with forms.reading(path), open(path, "rb") as file:
            return path, *forms.read_message(forms.read_head(file))

    def _create(self) -> None:
        if not is_maildir(self.path):
            os.makedirs(self.path, 0o700, exist_ok=True)
            parent = os.path.dirname(self.name)
            if is_maildir(parent):  # Maildir++ marks its subfolders.
                os.close(os.open(self._join("maildirfolder"), os.O_CREAT | os.O_WRONLY, 0o600))
            sync_folder(parent)
        for place in ("tmp", *_PLACES):
            os.makedirs(self._join(place), 0o700, exist_ok=True)
        sync_folder(self.path)

    def _sync(self) -> None:
        for place in self._places():
            sync_folder(self._join(place))

    def _places(self) -> list[str]:
        # Archives and version control drop empty folders.
        return [place for place in _PLACES if os.path.isdir(self._join(place))]

    def _join(self, *names: str) -> str:
        return os.path.join(self.path, *names)


def _unique_name() -> str:
    seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{seconds}.M{microseconds:06}P{os.getpid()}R{os.urandom(8).hex()}.spamfilter"
