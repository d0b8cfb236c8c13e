"""Start and stop following the folders that a person names."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from spamfilter.accounts.finding.discovery import Found
from spamfilter.accounts.finding.grouping import add_folders, unsure_beside, without_empty
from spamfilter.accounts.register import Account, folder_name, load_accounts, save_accounts
from spamfilter.accounts.roles import is_trash
from spamfilter.accounts.rounds.database import open_state
from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.mailboxes import IMAP_SCHEMES, open_mailbox
from spamfilter.mailboxes.files import Stream
from spamfilter.mailboxes.imap.address import parse_address
from spamfilter.mailboxes.imap.refusals import Refusals
from spamfilter.results import Label


class Choice(NamedTuple):
    follow: dict[str, Label]
    """By mailbox name."""
    trash: list[str]
    """Left out: people delete both ham and spam."""


def check_folders(paths: Iterable[tuple[str, Label]], home: str, config: Config) -> Choice:
    """Open each folder, so that a mistyped one is refused rather than remembered."""
    choice = Choice({}, [])
    for path, label in paths:
        with open_mailbox(path, home, config) as mailbox:
            if isinstance(mailbox, Stream):
                raise ConfigError(f"{path} can be read only once. Give it to `spamfilter train`.")
            if mailbox.is_single and not mailbox.writable:
                raise ConfigError(f"{path} is one message. Give it to `spamfilter train`.")
            if is_trash(mailbox):
                choice.trash.append(mailbox.name)
            elif choice.follow.setdefault(mailbox.name, label) != label:
                raise ConfigError(f"{mailbox.name} is given as both ham and spam.")
    return choice


def choose_folders(
    home: str, follow: Sequence[Found], stop: Sequence[str] = (), *, with_unsure: bool = False
) -> list[Account]:
    """Change `accounts.toml`, and return the accounts that it then holds."""
    with open_state(home) as state:
        accounts = load_accounts(home)
        for path in stop:
            name = _find_followed(accounts, path)
            for account in accounts:
                account.drop(name)
        if follow:
            # A backup from another computer names folders that were never on this one.
            served = {name for name, health in state.health().items() if health.good_at}
            accounts = [each for each in accounts if each.name in served or not _is_absent(each)]
        accounts = add_folders(without_empty(accounts), follow)
        followed = {name for account in accounts for name, _ in account.places()}
        for account in accounts if with_unsure else ():
            if account.is_sorted and (unsure := unsure_beside(account.junk)) not in followed:
                account.unsure = account.unsure or unsure
        save_accounts(home, accounts)
    # The login has just worked, or these could not have been found.
    for server in {
        parse_address(each.name)[0] for each in follow if each.kind == "imap" and each.label
    }:
        Refusals(home, server).forget()
    return accounts


def missing_folders(account: Account) -> list[str]:
    local = (name for name, _ in account.places() if not name.startswith(IMAP_SCHEMES))
    # After a # come Gmail labels.
    return [name for name in local if not any(map(os.path.exists, (name, name.partition("#")[0])))]


def _is_absent(account: Account) -> bool:
    return len(missing_folders(account)) == len(list(account.places()))


def _find_followed(accounts: Sequence[Account], path: str) -> str:
    # An address that holds a password is refused here, and not repeated below.
    if path.lower().startswith(IMAP_SCHEMES):
        parse_address(path)
    names = {path, os.path.abspath(path), os.path.realpath(path)}
    with suppress(ConfigError):
        names.add(folder_name(path))
    followed = [name for account in accounts for name, _ in account.places()]
    followed += (name for account in accounts for name in account.sent)
    for name in followed:
        if name in names:
            return name
    listed = "".join(f"\n  {name}" for name in followed) or " none"
    raise ConfigError(f"{path} is not followed. The followed folders are:{listed}")
