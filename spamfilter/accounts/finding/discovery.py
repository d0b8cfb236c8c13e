"""Find a user's mail folders, changing nothing."""

import getpass
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from spamfilter.accounts.finding.thunderbird import THUNDERBIRD_HOMES, cached_accounts
from spamfilter.accounts.roles import local_levels
from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import IMAP_SCHEMES, forms
from spamfilter.mailboxes.folder_names import Role, role_of
from spamfilter.mailboxes.imap.address import parse_address
from spamfilter.mailboxes.imap.folder import ImapMailbox
from spamfilter.mailboxes.imap.passwords import offer_to_type
from spamfilter.mailboxes.imap.providers import EMAIL_ADDRESS, account_of
from spamfilter.mailboxes.maildir import is_maildir
from spamfilter.results import Label

Kind = Literal["imap", "maildir", "mbox", "other"]
"""Of `other` folders we may only read: a mail program indexes them, or they hold loose files."""

USUAL_PLACES = ("Maildir", ".maildir", "Mail", "mail", ".mail", "mbox")
MAX_DEPTH = 12

_LABELS: dict[Role, Label] = {"inbox": "ham", "filed": "ham", "junk": "spam"}


class Found(NamedTuple):
    name: str
    role: Role
    kind: Kind
    is_designated: bool = False
    """The server itself says that this is the account's Junk folder."""

    @property
    def label(self) -> Label | None:
        return _LABELS.get(self.role)


def propose(places: Sequence[str], given: Mapping[str, Label], config: Config) -> list[Found]:
    """List the user's own folders in `places`: paths, IMAP addresses or e-mail addresses.

    Inboxes come first, and of the junk folders, the one to move spam to. The user's own labels,
    by name, prevail.
    """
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
    return sorted(by_name.values(), key=_precedence)


def _precedence(folder: Found) -> tuple[bool, bool, str]:
    return folder.role != "inbox", not folder.is_designated, folder.name


def _find_in_usual_places() -> Iterable[Found]:
    spool = Path(os.environ.get("MAIL") or f"/var/mail/{getpass.getuser()}")
    found = [Found(str(spool), "inbox", "mbox")] if spool.is_file() else []
    for place in (*USUAL_PLACES, *THUNDERBIRD_HOMES, spool):
        found += _find_below(Path.home() / place)
    # One folder can have two paths: by a link, or where the file system ignores letter case.
    unique: dict[object, Found] = {}
    for folder in found:
        status = os.stat(folder.name) if folder.kind != "imap" else None
        unique.setdefault((status.st_dev, status.st_ino) if status else folder.name, folder)
    return unique.values()


def _find_in(place: str, config: Config) -> list[Found]:
    if place.lower().startswith(IMAP_SCHEMES):
        offer_to_type(parse_address(place)[0], config)
        return _find_on_server(place, config)
    root = Path(os.path.abspath(os.path.expanduser(place)))
    if root.exists():
        return _find_cached(root) or _find_below(root)
    if EMAIL_ADDRESS.fullmatch(place):
        return _find_in(account_of(place).url(), config)
    raise MailboxError(f"There is no {place}. An IMAP account is written imaps://user@host.")


def _find_cached(path: Path) -> list[Found]:
    """Give the accounts in place of Thunderbird's ImapMail folder, or of one account's cache."""
    caches = next((each for each in (path, path.parent) if each.name == "ImapMail"), None)
    accounts = cached_accounts(caches.parent) if caches else {}
    return [
        Found(address, "account", "imap")
        for name, address in accounts.items()
        if path.name in ("ImapMail", name)
    ]


def _find_on_server(address: str, config: Config) -> list[Found]:
    # With no home, the login is tried even if it was refused before: a person is asking for it.
    with ImapMailbox(address, "", config) as mailbox:
        folders = [folder for folder in mailbox.account_folders() if folder.is_own]
    has_designated = any(r"\junk" in folder.special_uses for folder in folders)
    found = []
    for url, levels, uses, _ in folders:
        role = role_of(levels, uses)
        is_designated = role == "junk" and r"\junk" in uses
        # Yahoo keeps spam in Bulk. Where spam has another folder, people keep newsletters there.
        if has_designated and not is_designated and role == "junk" and "bulk" in levels[-1].lower():
            role = "unclear"
        found.append(Found(url, role, "imap", is_designated))
    return found


def _describe(name: str, config: Config) -> Found:
    is_remote = name.startswith(IMAP_SCHEMES)
    nearby = _find_on_server(name, config) if is_remote else _find_below(Path(name))
    unlisted = Found(name, "filed", "imap" if is_remote else "other")
    return next((folder for folder in nearby if folder.name == name), unlisted)


def _find_below(root: Path) -> list[Found]:
    found = []
    for path, kind in _walk(root, MAX_DEPTH):
        if isinstance(path, Path):
            found.append(Found(str(path), _local_role(path, root), kind))
        else:
            found.append(Found(path, "account", kind))
    return found


def _local_role(path: Path, root: Path) -> Role:
    if path != root:
        return role_of(local_levels(str(path.relative_to(root))))
    role = role_of(local_levels(root.name))
    # A Maildir's own mail is its inbox, whatever it is called, unless it is a Maildir++ subfolder.
    is_top = is_maildir(root) and not is_maildir(root.parent)
    return "inbox" if role == "filed" and is_top else role


def _walk(path: Path, depth: int) -> Iterator[tuple[Path | str, Kind]]:
    """Yield the path of each folder, and the address of each account that is only cached here."""
    if not os.access(path, os.R_OK):
        return
    has_index = os.path.exists(f"{path}.msf")
    if path.is_file():
        if _is_mbox(path, has_index):
            yield path, "mbox" if not has_index and _is_writable_mbox(path) else "other"
        return
    if not path.is_dir() or depth == 0:
        return
    if (path / "prefs.js").exists():
        # A Thunderbird profile: the rest of it is caches and settings.
        accounts = cached_accounts(path)
        yield from ((address, "imap") for address in accounts.values())
        caches = (cache for cache in path.glob("ImapMail/*") if cache.name not in accounts)
        children = [path / "Mail", *caches]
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
        return forms.is_message_name(path.name)
    # MH numbers its messages, which may keep their From line; an mbox may be named for its year.
    return path.with_name(".mh_sequences").exists() or not _is_mbox(path, has_index=False)


def _is_writable_mbox(path: Path) -> bool:
    try:
        return forms.is_plain_mbox(str(path))
    except MailboxError:
        return False


def _is_mbox(path: Path, has_index: bool) -> bool:
    try:
        with forms.reading(str(path)), forms.open_unnoticed(str(path)) as file:
            start = forms.read_head(file).head
    except MailboxError:
        return False
    if not start:
        return has_index or role_of([path.name]) in ("inbox", "junk")
    # procmail's log also opens with a From line.
    if re.search(r"(\blog|maillog|^from)(\.\d+)?(\.[gx]z|\.bz2|\.zst)?$", path.name):
        return False
    return forms.is_mbox(start, path.name) or forms.is_delimited(start)
