"""Find a user's mail folders, changing nothing."""

import getpass
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from spamfilter.accounts.roles import Role, local_levels, role_of
from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes.forms import is_mbox, is_message_name
from spamfilter.mailboxes.framing import LOOKAHEAD
from spamfilter.mailboxes.imap import ImapMailbox
from spamfilter.mailboxes.imap_address import IMAP_SCHEMES
from spamfilter.mailboxes.maildir import is_maildir
from spamfilter.results import Label

Kind = Literal["imap", "maildir", "mbox", "other"]
"""Of `other` folders we may only read: a mail program indexes them, or they hold loose files."""

USUAL_PLACES = ("Maildir", ".maildir", "Mail", "mail", ".mail", "mbox")
THUNDERBIRD_HOMES = (
    ".thunderbird",
    ".mozilla-thunderbird",
    "snap/thunderbird/common/.thunderbird",
    ".var/app/org.mozilla.Thunderbird/.thunderbird",
    "Library/Thunderbird/Profiles",
)
MAX_DEPTH = 12

_LABELS: dict[Role, Label] = {"inbox": "ham", "filed": "ham", "junk": "spam"}


class Found(NamedTuple):
    name: str
    role: Role
    kind: Kind

    @property
    def label(self) -> Label | None:
        return _LABELS.get(self.role)


def propose(places: Sequence[str], given: Mapping[str, Label], config: Config) -> list[Found]:
    """List the folders in `places`, inboxes first. The user's own labels, by name, prevail."""
    if places or given:
        found = [folder for place in places for folder in _find_in(place, config)]
    else:
        found = list(_find_in_usual_places())
    by_name = {folder.name: folder for folder in found}
    for name, label in given.items():
        folder = by_name.get(name) or _describe(name, config)
        if folder.label != label:
            folder = folder._replace(role="junk" if label == "spam" else "filed")
        by_name[name] = folder
    return sorted(by_name.values(), key=lambda folder: (folder.role != "inbox", folder.name))


def _find_in_usual_places() -> Iterable[Found]:
    spool = Path(os.environ.get("MAIL") or f"/var/mail/{getpass.getuser()}")
    found = [Found(str(spool), "inbox", "mbox")] if spool.is_file() else []
    for place in (*USUAL_PLACES, *THUNDERBIRD_HOMES, spool):
        found += _find_below(Path.home() / place)
    # One folder can have two paths: by a link, or where the file system ignores letter case.
    unique: dict[tuple[int, int], Found] = {}
    for folder in found:
        status = os.stat(folder.name)
        unique.setdefault((status.st_dev, status.st_ino), folder)
    return unique.values()


def _find_in(place: str, config: Config) -> list[Found]:
    if place.startswith(IMAP_SCHEMES):
        with ImapMailbox(place, config) as mailbox:
            return [
                Found(folder.url, role_of(folder.levels, folder.special_uses), "imap")
                for folder in mailbox.account_folders()
            ]
    root = Path(os.path.abspath(os.path.expanduser(place)))
    if not root.exists():
        raise MailboxError(f"There is no {place}. An IMAP account is written imaps://user@host.")
    return _find_below(root)


def _describe(name: str, config: Config) -> Found:
    nearby = _find_in(name, config) if name.startswith(IMAP_SCHEMES) else _find_below(Path(name))
    return next((folder for folder in nearby if folder.name == name), Found(name, "filed", "other"))


def _find_below(root: Path) -> list[Found]:
    return [
        Found(str(path), _local_role(path, root), kind) for path, kind in _walk(root, MAX_DEPTH)
    ]


def _local_role(path: Path, root: Path) -> Role:
    if path != root:
        return role_of(local_levels(str(path.relative_to(root))))
    role = role_of(local_levels(root.name))
    # A Maildir's own mail is its inbox, whatever it is called, unless it is a Maildir++ subfolder.
    is_top = is_maildir(root) and not is_maildir(root.parent)
    return "inbox" if role == "filed" and is_top else role


def _walk(path: Path, depth: int) -> Iterator[tuple[Path, Kind]]:
    if not os.access(path, os.R_OK):
        return
    has_index = os.path.exists(f"{path}.msf")
    if path.is_file():
        if _is_mbox(path, has_index):
            yield path, "other" if has_index else "mbox"
        return
    if not path.is_dir() or depth == 0:
        return
    if (path / "prefs.js").exists():
        # A Thunderbird profile: the rest of it is caches and settings.
        children = [path / "Mail", path / "ImapMail"]
    elif is_maildir(path):
        yield path, "other" if has_index else "maildir"
        children = [
            child
            for child in path.iterdir()
            if child.is_dir() and child.name not in ("cur", "new", "tmp")
        ]
    else:
        children = list(path.iterdir())
        if any(map(_is_message, children)):
            yield path, "other"
            children = [child for child in children if child.is_dir()]
    for child in children:
        if not (child.is_symlink() and child.is_dir()):
            yield from _walk(child, depth - 1)


def _is_message(path: Path) -> bool:
    if not path.is_file():
        return False
    if not path.name.isdigit():
        return is_message_name(path.name)
    # MH numbers its messages, which may keep their From line; an mbox may be named for its year.
    return path.with_name(".mh_sequences").exists() or not _is_mbox(path, has_index=False)


def _is_mbox(path: Path, has_index: bool) -> bool:
    with path.open("rb") as file:
        start = file.read(LOOKAHEAD)
    if not start:
        return has_index or role_of([path.name]) in ("inbox", "junk")
    # procmail's log also opens with a From line.
    return is_mbox(start, path.name) and not re.search(r"(\blog|maillog|^from)$", path.name)
