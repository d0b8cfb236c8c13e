"""`accounts.toml`: each account's inbox, its Junk folder and its other followed folders."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote, unquote_to_bytes

from spamfilter.errors import ConfigError
from spamfilter.mailboxes import IMAP_SCHEMES
from spamfilter.mailboxes.durable import write_durably
from spamfilter.mailboxes.imap.address import parse_address
from spamfilter.results import Label

ACCOUNTS_NAME = "accounts.toml"

Place = Literal["inbox", "archive", "unsure", "junk"]
"""What a folder is to the rules. Any ham folder but the inbox is an archive."""
LABEL_OF: dict[Place, Label | None] = {
    "inbox": "ham",
    "archive": "ham",
    "unsure": None,
    "junk": "spam",
}

_SINGLE = ("inbox", "junk", "unsure")
_LISTS = ("ham", "spam", "sent")
_PREFACE = """\
# The accounts that `spamfilter run` serves. Edit this file as you like.
#   inbox      where new mail arrives
#   junk       where its spam is moved; without this, nothing is moved
#   unsure     where its unsure mail is moved; without this, that mail stays
#   ham, spam  lists of other folders to learn from
#   sent       a list of folders of your own mail, whose recipients are allowed
# `init` and `sync --ham`, `--spam` or `--stop` write it afresh, without your comments.
"""


@dataclass
class Account:
    """Folders that mail moves among, each by its mailbox's name."""

    name: str
    inbox: str = ""
    junk: str = ""
    unsure: str = ""
    ham: list[str] = field(default_factory=list)
    spam: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    """Read for their recipients alone, so they are not among the `places`."""

    @property
    def is_sorted(self) -> bool:
        return bool(self.inbox and self.junk)

    def places(self) -> Iterator[tuple[str, Place]]:
        if self.inbox:
            yield self.inbox, "inbox"
        # Without a known inbox, new mail may arrive in any of them.
        yield from ((name, "archive" if self.inbox else "inbox") for name in self.ham)
        yield from ((name, "junk") for name in (self.junk, *self.spam) if name)
        if self.unsure:
            yield self.unsure, "unsure"

    def servers(self) -> list[str]:
        """Return the address of each IMAP account that holds any of its folders."""
        remote = (name for name, _ in self.places() if name.startswith(IMAP_SCHEMES))
        return list(dict.fromkeys(parse_address(name)[0].url() for name in remote))

    def drop(self, name: str) -> None:
        for setting in _SINGLE:
            if getattr(self, setting) == name:
                setattr(self, setting, "")
        for setting in _LISTS:
            setattr(self, setting, [each for each in getattr(self, setting) if each != name])


def load_accounts(home: str) -> list[Account]:
    path = os.path.join(home, ACCOUNTS_NAME)
    try:
        with open(path, encoding="utf-8-sig") as file:
            settings = tomllib.loads(file.read())
    except FileNotFoundError:
        return []
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"Cannot read {path}: {error}") from error
    tables = settings.pop("account", [])
    if settings or not isinstance(tables, list) or not all(type(each) is dict for each in tables):
        raise ConfigError(f"{path}: each account must start with the line [[account]].")
    try:
        return read_tables(tables)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error


def select_accounts(accounts: Sequence[Account], names: Sequence[str]) -> list[Account]:
    """Return the accounts that are named, or all if none is."""
    known = [account.name for account in accounts]
    if unknown := [name for name in names if name not in known]:
        listed = "".join(f"\n  {name}" for name in known) or " none"
        # Between a colon and an @ there may be a password.
        shown = "of that name" if re.search("(?s):.*@", unknown[0]) else unknown[0]
        raise ConfigError(f"There is no account {shown}. The accounts are:{listed}")
    return [account for account in accounts if not names or account.name in names]


def save_accounts(home: str, accounts: Iterable[Account]) -> None:
    import tomli_w

    tables = (f"\n[[account]]\n{tomli_w.dumps(as_table(account))}" for account in accounts)
    write_durably(os.path.join(home, ACCOUNTS_NAME), map(str.encode, (_PREFACE, *tables)))


def read_tables(tables: Iterable[dict[str, Any]]) -> list[Account]:
    accounts = list(map(_read_table, tables))
    folders = [name for account in accounts for name, _ in account.places()]
    for kind, names in (("account", [each.name for each in accounts]), ("folder", folders)):
        if len(set(names)) < len(names):
            raise ConfigError(f"the {kind} {max(names, key=names.count)} is listed twice.")
    return accounts


def as_table(account: Account) -> dict[str, Any]:
    table: dict[str, Any] = {"name": account.name.encode(errors="replace").decode()}
    table |= {setting: spell_folder(getattr(account, setting)) for setting in _SINGLE}
    table |= {setting: [*map(spell_folder, getattr(account, setting))] for setting in _LISTS}
    return {setting: value for setting, value in table.items() if value}


def spell_folder(name: str) -> str:
    """TOML holds only UTF-8, so a path of other bytes is written as a file: address."""
    is_text = name.encode(errors="replace").decode() == name
    return name if is_text else f"file://{quote(os.fsencode(name))}"


def folder_name(spelling: str) -> str:
    """Return the mailbox's own name for a folder, however a person wrote it."""
    if spelling.startswith(IMAP_SCHEMES):
        account, folder = parse_address(spelling)
        return account.url(folder)
    if spelling.startswith("file://"):
        spelling = os.fsdecode(unquote_to_bytes(spelling.removeprefix("file://")))
    path = os.path.expanduser(spelling)
    if not os.path.isabs(path) or "\0" in path:
        raise ConfigError(f"the folder {spelling!r} must start with /, ~/ or imaps://.")
    return os.path.normpath(path)


def _read_table(table: dict[str, Any]) -> Account:
    account = Account("")
    for setting, value in table.items():
        if setting in _LISTS:
            spellings = value if isinstance(value, list) else [value]
            if not all(isinstance(each, str) for each in spellings):
                raise ConfigError(f"{setting} must be a list of folders in quotes.")
            setattr(account, setting, list(map(folder_name, spellings)))
        elif setting not in ("name", *_SINGLE):
            known = ", ".join(("name", *_SINGLE, *_LISTS))
            raise ConfigError(f"an account has no setting {setting!r}. The settings are {known}.")
        elif not isinstance(value, str):
            raise ConfigError(f"{setting} must be text in quotes.")
        else:
            setattr(account, setting, value if setting == "name" else value and folder_name(value))
    account.name = account.name or next((name for name, _ in account.places()), "")
    return account
