"""The files of the lists: one entry to a line, with comments after `#`. People edit them."""

import fcntl
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import filterfalse

from spamfilter.engine.senders.addresses import ENTRY, read_entries
from spamfilter.errors import ConfigError, StoreError, StoreUnavailableError
from spamfilter.results import ListName
from spamfilter.store import user_key
from spamfilter.system.disk import private, sync_folder
from spamfilter.system.home import make_home
from spamfilter.system.patterns import seldom

SERVERS_NAME = "trusted-servers.txt"
MAX_FILE_BYTES = 16 << 20
_LOCK_NAME = "senders.lock"
_LOCK_WAIT_SECONDS = 30
_FILE_NAMES = {
    "allowed": "allowed.txt",
    "blocked": "blocked.txt",
    "correspondent": "correspondents.txt",
}
# An address may have a # in it, but not after a space.
_COMMENT = seldom(r"#(?<!\S#).*")


class TextFile:
    """A file that need not exist, and is read again when it has changed."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.version: tuple[int, ...] = ()
        self.entries: set[str] = set()

    def refresh(self) -> set[str]:
        """Return the entries as they are now."""
        try:
            status = os.stat(self.path)
            version: tuple[int, ...] = status.st_ino, status.st_size, status.st_mtime_ns
        except (FileNotFoundError, NotADirectoryError):
            version = ()
        except OSError as error:
            raise ConfigError(f"Cannot read {self.path}: {error.strerror}.") from error
        if version != self.version:
            lines = _COMMENT.sub("", self.text()).lower().split("\n")
            self.entries = self._understand(set(map(str.strip, lines)) - {""})
            self.version = version
        return self.entries

    def text(self) -> str:
        try:
            # A comment in another encoding does no harm, and is written back as it was.
            with open(self.path, encoding="utf-8-sig", errors="surrogateescape") as file:
                text = file.read(MAX_FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError as error:
            raise ConfigError(f"Cannot read {self.path}: {error.strerror}.") from error
        if "\0" in text:
            raise ConfigError(f"{self.path} is not UTF-8 text. Save it again as UTF-8.")
        if len(text) > MAX_FILE_BYTES:
            raise ConfigError(f"{self.path} is larger than {MAX_FILE_BYTES >> 20} MB.")
        return text

    def write(self, lines: Iterable[str]) -> None:
        """Replace the file at one stroke, within `editing`. A link to it stays a link."""
        # Root must not write wherever the folder's owner has pointed it.
        if os.path.islink(self.path) and os.lstat(self.path).st_uid not in (0, os.geteuid()):
            raise ConfigError(f"{self.path} is another account's link. Run this as that account.")
        path = os.path.realpath(self.path)
        text = "".join(f"{line}\n" for line in lines)
        try:
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            with suppress(FileNotFoundError):
                os.unlink(f"{path}.draft")
            with open(f"{path}.draft", "xb", opener=private) as draft:
                if os.path.exists(path):
                    os.fchmod(draft.fileno(), os.stat(path).st_mode & 0o666)
                draft.write(text.encode(errors="surrogateescape"))
                draft.flush()
                os.fsync(draft.fileno())
            os.replace(draft.name, path)
            sync_folder(os.path.dirname(path))
        except OSError as error:
            raise StoreError(f"Cannot write {self.path}: {error.strerror}.") from error

    def _understand(self, lines: set[str]) -> set[str]:
        return lines


class ListFile(TextFile):
    """A list of senders: the site's, or one user's."""

    def __init__(self, home: str, name: ListName, user: str | None = None) -> None:
        prefix = "" if user is None else os.path.join("users", f"{user_key(user)}.")
        super().__init__(os.path.join(home, prefix + _FILE_NAMES[name]))
        self.name = name

    def change(self, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        """Within `editing`, add and remove entries. The other lines stay as they were written."""
        present = self.refresh()
        new = [entry for entry in dict.fromkeys(add) if entry not in present]
        unwanted = present.intersection(remove)
        if not new and not unwanted:
            return
        kept = []
        # Not `splitlines`, which would also break a comment at a form feed or the like.
        for line in io.StringIO(self.text()):
            entries = read_entries(_COMMENT.sub("", line)) if unwanted else []
            others = [entry for entry in entries if entry not in unwanted]
            kept += [line.removesuffix("\n")] if others == entries else others
        self.write(kept + new)

    def _understand(self, lines: set[str]) -> set[str]:
        for line in sorted(filterfalse(ENTRY.fullmatch, lines)):
            lines.remove(line)
            entries = read_entries(line)
            lines.update(entries)
            if not entries:
                # One slip of the hand must not switch the other lines off.
                _warn_once(f"{self.path}: skipped {line[:80]!r}, which is no address or @domain.")
        return lines


@cache
def _warn_once(text: str) -> None:
    import logging

    logging.getLogger(__name__).warning("%s", text)


@contextmanager
def editing(home: str) -> Iterator[None]:
    """Hold off others who would change the lists. Readers never wait."""
    from spamfilter.system.locks import attempts

    make_home(home)
    path = os.path.join(home, _LOCK_NAME)
    failure = StoreUnavailableError(f"Another program holds {path}. Try again when it has ended.")
    with open(path, "ab", opener=private) as file:
        for _ in attempts(_LOCK_WAIT_SECONDS, failure):
            try:
                # Unlike a record lock, this also holds off another thread.
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            break
        yield
