"""Put each folder that is to be followed into the account that it belongs to."""

import os
from collections.abc import Iterable, Iterator, Sequence

from spamfilter.accounts.finding.discovery import Found, propose
from spamfilter.accounts.register import LABEL_OF, Account
from spamfilter.accounts.roles import local_levels
from spamfilter.config import Config
from spamfilter.mailboxes import IMAP_SCHEMES
from spamfilter.mailboxes.folder_names import role_of
from spamfilter.mailboxes.imap.folder import ImapMailbox
from spamfilter.mailboxes.maildir import is_maildir
from spamfilter.results import Label

_STRAYS = "other folders"


def describe(name: str, label: Label) -> Found:
    """Say what a folder that a person has labelled is for, without asking any server."""
    if name.startswith(IMAP_SCHEMES):
        is_inbox = name == f"{_root(name)}INBOX"
        return Found(name, "junk" if label == "spam" else "inbox" if is_inbox else "filed", "imap")
    (found,) = propose((), {name: label}, Config())
    return found


def add_folders(accounts: list[Account], found: Iterable[Found]) -> list[Account]:
    """Return the accounts with these folders too. One whose label stands is left where it is."""
    labels = {name: LABEL_OF[place] for account in accounts for name, place in account.places()}
    found = [each._replace(role="filed") if _is_archive(each) else each for each in found]
    for folder in sorted(found, key=lambda folder: folder.role != "inbox"):
        if not folder.label or labels.get(folder.name) == folder.label:
            continue
        for account in accounts:
            account.drop(folder.name)
        account = _account_for(folder, accounts)
        if account not in accounts:
            accounts = [*accounts, account]
        if folder.role == "inbox":
            account.inbox = folder.name
        elif folder.label == "ham":
            account.ham.append(folder.name)
        elif account.junk or "other" in (folder.kind, _kind_of_inbox(account)):
            account.spam.append(folder.name)
        else:
            account.junk = folder.name
    known = {*labels, *(name for account in accounts for name in account.sent)}
    for folder in found:
        if folder.role == "sent" and folder.name not in known:
            _account_for(folder, accounts).sent.append(folder.name)
    return without_empty(accounts)


def without_empty(accounts: Iterable[Account]) -> list[Account]:
    return [account for account in accounts if any(account.places())]


def lacking_junk(
    accounts: list[Account], found: Sequence[Found], config: Config
) -> Iterator[Found]:
    """Name a Junk folder for each Maildir or IMAP inbox that would have no folder of spam."""
    kinds = {folder.name: folder.kind for folder in found}
    accounts = add_folders(accounts, found)
    taken = {*kinds, *(name for account in accounts for name, _ in account.places())}
    for account in accounts:
        kind = kinds.get(account.inbox)
        if kind in ("imap", "maildir") and not (account.junk or account.spam):
            name = _new_junk(account, config)
            if name not in taken and taken.issuperset(_junk_beside(account.inbox, config)):
                yield Found(name, "junk", kind)


def _junk_beside(inbox: str, config: Config) -> list[str]:
    """An inbox that is named by itself may have a Junk folder that was not looked for."""
    if inbox.startswith(IMAP_SCHEMES):
        return [each.name for each in propose([inbox], {}, config) if each.role == "junk"]
    with os.scandir(_parent_store(inbox)) as entries:
        return [each.path for each in entries if role_of(local_levels(each.name)) == "junk"]


def _new_junk(account: Account, config: Config) -> str:
    if account.inbox.startswith(IMAP_SCHEMES):
        with ImapMailbox(account.inbox, "", config) as inbox:
            return inbox.top_folder("Junk")
    store = _parent_store(account.inbox)
    has_plain_names = any(
        os.path.dirname(name) == store and not os.path.basename(name).startswith(".")
        for name in (account.inbox, *account.ham)
    )
    return os.path.join(store, "Junk" if has_plain_names else ".Junk")


def unsure_beside(junk: str) -> str:
    """Name an Unsure folder at the same level as Junk, in the same style."""
    if junk.startswith(IMAP_SCHEMES):
        folder = junk.removeprefix(_root(junk))
        # Some servers keep every folder below the inbox.
        return _root(junk) + (folder[:6] if folder[:6] in ("INBOX.", "INBOX/") else "") + "Unsure"
    parent, leaf = os.path.split(junk)
    prefix = leaf[: leaf.rindex(".") + 1] if leaf.startswith(".") else ""
    return os.path.join(parent, f"{prefix}Unsure")


def _is_archive(folder: Found) -> bool:
    """A Maildir that is named by itself passes for an inbox, even beside the real one."""
    parent, leaf = os.path.split(folder.name)
    if folder.role != "inbox" or folder.kind == "imap" or leaf.lower() in ("inbox", "maildir"):
        return False
    beside = (os.path.join(parent, name) for name in ("INBOX", "Inbox", "inbox"))
    return is_maildir(folder.name) and ("archiv" in leaf.lower() or any(map(is_maildir, beside)))


def _account_for(folder: Found, accounts: Sequence[Account]) -> Account:
    if folder.name.startswith(IMAP_SCHEMES):
        root = _root(folder.name)
        for account in accounts:
            if any(name.startswith(root) for name, _ in account.places()):
                return account
        return _new_account(root.partition("://")[2].rstrip("/"), accounts)
    if folder.role == "inbox":
        return _new_account(folder.name, accounts)
    local = [each for each in accounts if each.inbox and not each.inbox.startswith(IMAP_SCHEMES)]
    if above := [each for each in local if _is_within(folder.name, each.inbox)]:
        return max(above, key=lambda account: len(account.inbox))
    beside = [each for each in local if _is_within(folder.name, _parent_store(each.inbox))]
    if beside:
        return max(beside, key=lambda account: len(os.path.dirname(account.inbox)))
    # A spool has no folders near it: its owner files mail somewhere else.
    if spools := [each for each in local if not each.junk or not os.path.isdir(each.inbox)]:
        return spools[0]
    return next((each for each in accounts if each.name == _STRAYS), Account(_STRAYS))


def _new_account(name: str, accounts: Sequence[Account]) -> Account:
    while any(account.name == name for account in accounts):
        name += "+"
    return Account(name)


def _kind_of_inbox(account: Account) -> str:
    return describe(account.inbox, "ham").kind if account.inbox else ""


def _parent_store(inbox: str) -> str:
    """Return the folder that holds an inbox and its siblings, as `Mail` does `Mail/INBOX`."""
    is_top = is_maildir(inbox) and os.path.basename(inbox).lower() != "inbox"
    return inbox if is_top else os.path.dirname(inbox)


def _is_within(name: str, folder: str) -> bool:
    return name.startswith((f"{folder}/", f"{folder}.sbd/"))


def _root(address: str) -> str:
    return "/".join(address.split("/")[:3]) + "/"
