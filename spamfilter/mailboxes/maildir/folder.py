"""Read and change a Maildir that mail programs are using too."""

import errno
import os
import re
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from functools import cache
from threading import Event
from typing import TypeVar

from spamfilter.errors import MailboxError
from spamfilter.mailboxes import forms
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.durable import write_whole, writing
from spamfilter.mailboxes.files import is_litter, is_mail_entry, natural_order
from spamfilter.mailboxes.maildir import keywords
from spamfilter.mailboxes.maildir.names import (
    FLAG_LETTERS,
    TRASHED,
    delivery_time,
    join_name,
    letters_in,
    split_name,
    unique_name,
)
from spamfilter.mailboxes.marks import KEYWORDS, Mark, marks_of
from spamfilter.mailboxes.notifications import file_changes
from spamfilter.system.disk import create_if_missing, for_folders_owner, sync_folder

Outcome = TypeVar("Outcome")

# Mail only goes from new to cur, so a scan in this order cannot miss one on its way.
_PLACES = ("new", "cur")
# The coarsest file systems give two changes within this time the same date.
SETTLING_SECONDS = 2


def is_maildir(path: str | os.PathLike[str]) -> bool:
    """Archives drop empty folders, but a lone `new` among other mail is just a folder so named."""
    cur, new, tmp = (os.path.isdir(os.path.join(path, place)) for place in ("cur", "new", "tmp"))
    if cur or tmp or not new:
        return cur or new
    return all(
        name in ("new", "subscriptions") or name.startswith("maildir") or is_litter(name)
        for name in os.listdir(path)
    )


def is_in_maildir(path: str) -> bool:
    """Is this the place of a Maildir's message, whether or not one is there?"""
    folder, place = os.path.split(os.path.dirname(os.path.abspath(path)))
    return place in _PLACES and is_maildir(folder) and not os.path.isdir(path)


def read_named(path: str) -> Mail:
    """Read the message that a Maildir has or had at this path, whatever its flags are now."""
    if not os.path.lexists(path):
        maildir = Maildir(os.path.normpath(os.path.join(path, "..", "..")))
        maildir._scan(with_deleted=True)
        # mbsync and Dovecot may have added fields, each after a comma.
        stem = split_name(os.path.basename(path))[0].partition(",")[0]
        found = [file for key, file in maildir._files.items() if re.split("[,/]", key)[0] == stem]
        if len(found) != 1:
            raise MailboxError(f"{path} is no longer in that Maildir: it was moved or deleted.")
        path = maildir._join(*found[0])
    return _load(path, split_name(os.path.basename(path))[0])


class Maildir(Mailbox):
    """A key is a file's name without its flags."""

    writable = True

    def __init__(self, path: str) -> None:
        super().__init__(os.path.abspath(path))
        self.path = path
        self._prefix = os.path.join(path, "")
        self._files: dict[str, tuple[str, str]] = {}
        """For each key, as of the last scan: new or cur, and the file's name."""

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        self._clear_failures()
        self._locate(keys)
        wanted = self._files if keys is None else self._files.keys() & keys
        for key in self.by_arrival(wanted):
            try:
                mail = self._follow(key, lambda key, *file: _load(self._join(*file), key))
            except MailboxError as error:
                self._note_failure(key, error)
                continue
            if mail:
                yield mail

    def listing(self) -> list[Listing]:
        marks = self.marks_by_key()
        return [Listing(key, Mark(marks[key])) for key in self.by_arrival(marks)]

    def marks_by_key(self) -> dict[str, int]:
        self._scan()
        meanings = self._meanings()

        @cache
        def marks(info: str) -> int:
            return marks_of(meanings.get(letter, "") for letter in letters_in(info)).value

        return {key: marks(split_name(name)[2]) for key, (_, name) in self._files.items()}

    def by_arrival(self, keys: Iterable[str]) -> list[str]:
        return sorted(keys, key=_arrival)

    def version(self) -> str | None:
        paths = (self._join(name) for name in (*_PLACES, keywords.KEYWORDS_FILE))
        times = [os.stat(path).st_ctime_ns for path in paths if os.path.exists(path)]
        has_settled = times and time.time() - max(times) / 1e9 > SETTLING_SECONDS
        return ":".join(map(str, times)) if has_settled else None

    def changes(self, stop: Event, seconds: float) -> Generator[bool, None, None]:
        return file_changes(list(map(self._join, self._places())) or [self.path], stop, seconds)

    def source(self, key: str) -> str:
        if not self._files:
            self._scan()
        # Without its flags, and in the wrong one of new and cur, a name still opens its message.
        return self._join(*self._files.get(key, ("cur", key)))

    def flags(self, keys: Collection[str]) -> dict[str, list[str]]:
        self._scan()
        meanings = self._meanings()
        return {key: _flags_in(self._files[key][1], meanings) for key in self._files.keys() & keys}

    def mark(self, keys: Collection[str], mark: Mark) -> None:
        if keys and keywords.is_served_by_dovecot(self.path):
            with writing(self.path):
                self._reflag(keys, keywords.letters_for(self.path, KEYWORDS[mark][:1]), set())

    def unmark(self, keys: Collection[str], mark: Mark) -> None:
        known = keywords.read_keywords(self.path)
        if letters := {letter for letter in known if marks_of([known[letter]]) == mark}:
            with writing(self.path):
                self._reflag(keys, set(), letters)

    def append(self, mails: Iterable[Mail]) -> None:
        with writing(self.path):
            self._create()
            for mail in mails:
                name = f"{unique_name()},S={len(mail.raw)}"
                letters = self._letters_for(mail.flags)
                file = (
                    ("cur", join_name(name, self._colon(), letters)) if letters else ("new", name)
                )
                self._deliver(self._join(*file), [mail.raw])
            self._sync()

    def remove(self, keys: Collection[str]) -> None:
        with writing(self.path):
            self._locate(keys)
            for key in keys:
                self._follow(key, lambda _, *file: os.unlink(self._join(*file)))
            self._sync()

    def move(self, keys: Collection[str], destination: Mailbox) -> dict[str, str]:
        if not isinstance(destination, Maildir):
            return super().move(keys, destination)

        def rename(_: str, place: str, name: str) -> str:
            path = self._join(place, name)
            key, colon, info = split_name(name)
            # mbsync's UID, and the letter that stands for a keyword, hold in one folder only.
            key = re.sub(r",U=\d+", "", key)
            if key in destination._files:
                key = unique_name()
            letters = {letter for letter in letters_in(info) if not letter.islower()}
            if any(map(str.islower, info)):
                kept = _flags_in(name, keywords.read_keywords(self.path))
                letters |= keywords.letters_for(destination.path, kept)
            target = destination._join(place, join_name(key, colon, letters) if colon else key)
            try:
                os.rename(path, target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                with open(path, "rb") as file:
                    destination._deliver(target, file)
                destination._sync()
                os.unlink(path)
            destination._files[key] = place, os.path.basename(target)
            return key

        with writing(destination.path):
            destination._create()
            destination._scan(with_deleted=True)
            self._locate(keys)
            moved = {key: new for key in keys if (new := self._follow(key, rename))}
            destination._files = {}  # They included deleted mail.
            destination._sync()
            self._sync()
        return moved

    def _reflag(self, keys: Collection[str], added: set[str], removed: set[str]) -> None:
        def rename(key: str, place: str, name: str) -> None:
            lasting, colon, info = split_name(name)
            os.stat(self._join(place, name))  # The flags in an old name would mislead.
            before = set(letters_in(info))
            if (after := (before | added) - removed) != before:
                # Only files in cur have flags. A twin may hold the new name.
                name_after = join_name(lasting, colon, after)
                if not os.path.lexists(target := self._join("cur", name_after)):
                    os.rename(self._join(place, name), target)
                    self._files[key] = "cur", name_after

        self._locate(keys)
        if "cur" not in self._places():
            self._create()
        for key in keys:
            self._follow(key, rename)

    def _meanings(self) -> dict[str, str]:
        return FLAG_LETTERS | keywords.read_keywords(self.path)

    def _letters_for(self, flags: Collection[str]) -> set[str]:
        names = {flag.lower() for flag in flags}
        letters = {letter for letter, flag in FLAG_LETTERS.items() if flag.lower() in names}
        others = [flag for flag in flags if flag[0] != "\\" and flag not in FLAG_LETTERS.values()]
        return letters | keywords.letters_for(self.path, others)

    def _colon(self) -> str:
        """Return what this folder's names have for a colon."""
        with os.scandir(self._join("cur")) as entries:
            return next(filter(None, (split_name(entry.name)[1] for entry in entries)), ":")

    def _locate(self, keys: Collection[str] | None) -> None:
        """Scan, unless the last scan found all of these. `_follow` copes with any since renamed."""
        if keys is None or not all(key in self._files for key in keys):
            self._scan()

    def _scan(self, with_deleted: bool = False) -> None:
        self._files = {}
        self.skipped = 0
        for place in self._places():
            for entry in filter(is_mail_entry, os.scandir(self._join(place))):
                key, _, info = split_name(entry.name)
                if TRASHED in info and not with_deleted:
                    self.skipped += 1
                    continue
                # Two files can share a key when folders have been merged by hand.
                twin = self._files.get(key)
                if twin and os.path.exists(self._join(*twin)):
                    key = f"{key}/{place}{info}"
                self._files[key] = place, entry.name

    def _follow(self, key: str, action: Callable[[str, str, str], Outcome]) -> Outcome | None:
        """Act on a message's file, which a mail reader may rename or delete at any moment."""
        while found := self._files.get(key):
            try:
                return action(key, *found)
            except FileNotFoundError:
                self._scan()
                if self._files.get(key) == found:
                    raise
        return None

    def _deliver(self, path: str, blocks: Iterable[bytes]) -> None:
        write_whole(self._join("tmp", unique_name()), path, blocks, for_folders_owner)

    def _create(self) -> None:
        from spamfilter.system.ownership import make_folder

        if not is_maildir(self.path):
            make_folder(self.path)
            parent = os.path.dirname(self.name)
            if is_maildir(parent):  # Maildir++ marks its subfolders.
                create_if_missing(self._join("maildirfolder"))
            sync_folder(parent)
        for place in ("tmp", *_PLACES):
            make_folder(self._join(place))
        sync_folder(self.path)

    def _sync(self) -> None:
        for place in self._places():
            sync_folder(self._join(place))

    def _places(self) -> list[str]:
        # Archives and version control drop empty folders.
        return [place for place in _PLACES if os.path.isdir(self._join(place))]

    def _join(self, *names: str) -> str:
        return self._prefix + "/".join(names)


def _load(path: str, key: str) -> Mail:
    with forms.reading(path), open(path, "rb", buffering=0) as file:
        separator, raw = forms.read_message(forms.read_head(file))
        forms.check_is_message(raw)
        return Mail(raw, path, key, separator)


def _arrival(key: str) -> tuple[tuple[int, int], str]:
    delivered = delivery_time(key)
    return (delivered, key) if delivered else ((0, 0), natural_order(key))


def _flags_in(name: str, meanings: dict[str, str]) -> list[str]:
    return [meanings[letter] for letter in letters_in(split_name(name)[2]) if letter in meanings]
