"""Dovecot's keywords: the flags a to z, whose meaning in each folder is listed in a file there."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from string import ascii_lowercase

from spamfilter.errors import MailboxError
from spamfilter.system.disk import sync_folder
from spamfilter.system.locks import attempts

KEYWORDS_FILE = "dovecot-keywords"
UID_FILE = "dovecot-uidlist"
WAIT_SECONDS = 30.0
# As Dovecot judges it.
STALE_SECONDS = 120


def is_served_by_dovecot(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in (UID_FILE, KEYWORDS_FILE))


def read_keywords(folder: str) -> dict[str, str]:
    """Return the keyword that each letter stands for."""
    try:
        with open(os.path.join(folder, KEYWORDS_FILE), encoding="latin-1") as file:
            rows = re.findall(r"^(1?[0-9]|2[0-5]) (\S+)", file.read(), re.MULTILINE)
    except FileNotFoundError:
        return {}
    return {ascii_lowercase[int(number)]: keyword for number, keyword in rows}


def letters_for(folder: str, keywords: Collection[str]) -> set[str]:
    """Return the letters of these keywords, giving one to each new keyword while any are left."""
    wanted = {keyword.lower(): keyword for keyword in keywords}
    known = read_keywords(folder) if wanted else {}
    if wanted.keys() - map(str.lower, known.values()) and len(known) < len(ascii_lowercase):
        with _locked(folder):
            known = read_keywords(folder)
            new = sorted(wanted.keys() - map(str.lower, known.values()))
            free = (letter for letter in ascii_lowercase if letter not in known)
            known |= {letter: wanted[name] for letter, name in zip(free, new, strict=False)}
            _write_keywords(folder, known)
    return {letter for letter, keyword in known.items() if keyword.lower() in wanted}


def _write_keywords(folder: str, keywords: dict[str, str]) -> None:
    path = os.path.join(folder, KEYWORDS_FILE)
    draft = f"{path}.lock"
    model = os.stat(folder)
    with suppress(FileNotFoundError):
        os.unlink(draft)
    with open(draft, "x", encoding="latin-1") as file:
        for letter, keyword in sorted(keywords.items()):
            file.write(f"{ascii_lowercase.index(letter)} {keyword}\n")
        file.flush()
        os.fchmod(file.fileno(), model.st_mode & 0o666)
        with suppress(PermissionError):
            os.fchown(file.fileno(), model.st_uid, model.st_gid)
        # Dovecot reads the file again only if its time, in whole seconds, has changed.
        with suppress(FileNotFoundError):
            later = max(time.time(), os.stat(path).st_mtime + 1)
            os.utime(file.fileno(), (later, later))
        os.fsync(file.fileno())
    os.rename(draft, path)
    sync_folder(folder)


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """Take the lock that Dovecot holds while it changes a folder's keywords."""
    lock = os.path.join(folder, f"{UID_FILE}.lock")
    failure = MailboxError(f"Another program has kept {lock} for {WAIT_SECONDS:.0f} seconds.")
    for _ in attempts(WAIT_SECONDS, failure):
        with suppress(FileNotFoundError):
            if time.time() - os.stat(lock).st_mtime > STALE_SECONDS:
                os.unlink(lock)
        with suppress(FileExistsError), open(lock, "x") as file:
            # By this Dovecot knows a lock that a crash has left.
            file.write(f"{os.getpid()}:{os.uname().nodename}")
            break
    try:
        yield
    finally:
        os.unlink(lock)
