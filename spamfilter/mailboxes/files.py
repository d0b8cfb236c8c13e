"""Mail in ordinary files: one file, a pipe, or a folder of files."""

import hashlib
import os
import re
from abc import abstractmethod
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import chain, islice

from spamfilter.errors import MailboxError
from spamfilter.mailboxes import forms
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.delimited import split_delimited
from spamfilter.mailboxes.errors import NotMailError
from spamfilter.mailboxes.framing import Framed, split_mbox
from spamfilter.mailboxes.state_headers import (
    NumberedMail,
    UnnamedMail,
    is_deleted,
    is_folder_data,
    marks_in,
)

_LITTER = re.compile(
    r"[.,#]|dovecot[-.]|(?:thumbs\.db|desktop\.ini|Icon\r|.*~|table_of_contents|Info\.plist"
    r"|.*\.msf|(?:msgFilterRules|popstate)\.dat|filterlog\.html)\Z",
    re.IGNORECASE,
)


class Files(Mailbox):
    """A mailbox without an index: the only way to list it is to read it."""

    marks_are_headers = True

    def __init__(self, path: str) -> None:
        super().__init__(path if path == "-" else os.path.abspath(path))
        self.path = path

    @abstractmethod
    def read_all(self) -> Generator[Mail, None, None]: ...

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        self.skipped = 0
        self._clear_failures()
        if keys is None:
            return self.read_all()
        wanted = set(keys)
        return (mail for mail in self.read_all() if mail.key in wanted) if wanted else iter(())

    def listing(self) -> list[Listing]:
        return [Listing(mail.key, marks_in(mail.raw)) for mail in self.read()]

    def mail_in_file(self, path: str) -> Generator[Mail, None, None]:
        with forms.reading(path), open(path, "rb", buffering=0) as file:
            yield from self.mail_in_opened(forms.read_head(file), path)

    def mail_in_opened(self, opened: forms.Opened, path: str) -> Iterator[Mail]:
        form = forms.form_of(opened.head, path)
        if form != "message":
            split = split_mbox if form == "mbox" else split_delimited
            head = opened.head[forms.padding(opened.head) :]
            yield from self.mail_in_mbox(split(opened.read, head, opened.limit), path)
        else:
            separator, raw = forms.read_message(opened)
            yield UnnamedMail(raw, path, "", separator)

    def mail_in_mbox(self, entries: Iterable[Framed], path: str) -> Iterator[Mail]:
        for number, (_, separator, raw) in enumerate(entries, 1):
            place = f"{path}:{number}"
            try:
                forms.check_is_message(raw, needs_headers=False)
            except NotMailError as error:
                self._note_failure(place, NotMailError(f"Cannot read {place}: {error}."))
                continue
            if is_deleted(raw):
                self.skipped += 1
            elif number > 1 or not is_folder_data(raw):
                yield NumberedMail(raw, place, "", separator)


class MailFile(Files):
    """One message, or a file of many that is only read."""

    def read_all(self) -> Generator[Mail, None, None]:
        return self.mail_in_file(self.path)

    def version(self) -> str:
        return file_version(self.path)

    @cached_property
    def is_single(self) -> bool:
        with closing(self.read_all()) as mails:
            return len(list(islice(mails, 2))) == 1


class Stream(Files):
    """Standard input or a pipe, which can be read once."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._mails = self._arriving()

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        # What `is_single` has passed over stays counted.
        return (mail for mail in self._mails if keys is None or mail.key in keys)

    def read_all(self) -> Generator[Mail, None, None]:
        yield from self._mails

    @cached_property
    def is_single(self) -> bool:
        first = list(islice(self._mails, 2))
        self._mails = chain(first, self._mails)
        return len(first) == 1

    def _arriving(self) -> Iterator[Mail]:
        is_stdin = self.path == "-"
        with (
            forms.reading("standard input" if is_stdin else self.path),
            open(0 if is_stdin else self.path, "rb", closefd=not is_stdin) as file,
        ):
            yield from self.mail_in_opened(forms.read_head(file), self.path)


class FileFolder(Files):
    """MH, Apple Mail, or any folder of mail files. Folders within it are other mailboxes."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        # Fail now if this is the wrong folder. An empty one is an empty mailbox.
        paths = self._paths()
        if not any(map(_holds_mail, paths)) and not _is_apple_mailbox(path):
            names = sorted(name for name in os.listdir(path) if not is_litter(name))
            if names:
                raise MailboxError(
                    f"There is no mail directly in {path}, which holds {', '.join(names[:5])}"
                    f"{' and more' if names[5:] else ''}. Name a mailbox or a file in it."
                )

    def read_all(self) -> Generator[Mail, None, None]:
        for path in self._paths():
            try:
                yield from self.mail_in_file(path)
            except FileNotFoundError:
                continue  # Filed elsewhere since the folder was listed.
            except MailboxError as error:
                self._note_failure(path, error)

    def version(self) -> str:
        versions = map(file_version, filter(os.path.exists, self._paths()))
        return hashlib.sha256(" ".join(versions).encode()).hexdigest()

    def _paths(self) -> list[str]:
        paths = [entry.path for entry in os.scandir(self.path) if is_mail_entry(entry)]
        if _is_apple_mailbox(self.path):
            for folder, inner, names in os.walk(self.path):
                inner[:] = [n for n in inner if n != "Attachments" and not _is_apple_mailbox(n)]
                if folder != self.path:
                    messages = (n for n in names if n.endswith(".emlx") and not is_litter(n))
                    paths += (os.path.join(folder, name) for name in messages)
        return sorted(paths, key=natural_order)


def is_litter(name: str) -> bool:
    """Recognise what desktops, editors and mail servers leave among mail files."""
    return bool(_LITTER.match(name))


def is_mail_entry(entry: "os.DirEntry[str]") -> bool:
    try:
        return not is_litter(entry.name) and entry.is_file()
    except OSError:
        return True  # Such as a link to itself. Reading it will name the fault.


def natural_order(name: str) -> str:
    """A sort key that puts 9 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def file_version(path: str) -> str:
    # Not the modification time: mail programs put that back after a rewrite.
    status = os.stat(path)
    return f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"


def _is_apple_mailbox(path: str) -> bool:
    return path.rstrip("/").endswith(".mbox")


def _holds_mail(path: str) -> bool:
    try:
        forms.is_plain_mbox(path)
    except (NotMailError, FileNotFoundError):
        return False
    except MailboxError:
        pass  # Unreadable, which is not the same as not being mail.
    return True
