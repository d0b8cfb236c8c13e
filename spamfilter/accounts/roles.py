"""What a folder is for, by its name or by what an IMAP server says of it."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from imapclient import imap_utf7

from spamfilter.mailboxes.base import Mailbox
from spamfilter.mailboxes.folder_names import Role, role_by_name
from spamfilter.mailboxes.imap.folder import ImapMailbox

__all__ = ["Role", "is_trash", "local_levels", "role_of"]

# RFC 6154 and RFC 8457.
_SPECIAL_USES: dict[str, Role] = {
    r"\trash": "trash",
    r"\junk": "junk",
    r"\sent": "outgoing",
    r"\drafts": "outgoing",
    r"\all": "view",
    r"\flagged": "view",
    r"\important": "view",
}


def role_of(levels: Sequence[str], special_uses: Collection[str] = ()) -> Role:
    """Judge by the folder's name and its parents': a folder in Trash was deleted with it."""
    for use, role in _SPECIAL_USES.items():
        if use in special_uses:
            return role
    *parents, own = [role_by_name(level) for level in levels or [""]]
    if "trash" in parents:
        return "trash"
    if own in ("filed", "inbox") and "junk" in parents:
        return "unclear"  # As often "Spam/mistakes" as "Spam/2024".
    if own in ("filed", "inbox") and "not mail" in parents[:1]:
        return "not mail"
    if own == "not mail" and set(parents) - {"inbox", "not mail"}:
        own = "filed"  # Only at the top is it the server's: "Work/Notes" is the user's.
    return "outgoing" if "outgoing" in parents else own


def local_levels(relative_path: str) -> list[str]:
    """Split a path into folder names: `.Lists.Python` and `Lists.sbd/Python` give the same two."""
    if "&" in relative_path:
        # Maildir++ keeps names as IMAP spells them; other stores take & literally.
        with suppress(UnicodeError):
            relative_path = imap_utf7.decode(relative_path.encode("ascii"))
    return [level for level in re.split(r"[./]", relative_path) if level not in ("", "sbd", "mbox")]


def is_trash(mailbox: Mailbox) -> bool:
    if isinstance(mailbox, ImapMailbox):
        folder = mailbox.describe()
        return role_of(folder.levels, folder.special_uses) == "trash"
    *parents, leaf = mailbox.name.split(os.sep)
    nested = [parent for parent in parents if parent.endswith((".sbd", ".mbox"))]
    return role_of(local_levels("/".join([*nested, leaf]))) == "trash"
