"""What a folder is for, by its path or by what an IMAP server says of it."""

import os
import re
from contextlib import suppress

from imapclient import imap_utf7

from spamfilter.mailboxes.base import Mailbox
from spamfilter.mailboxes.folder_names import role_of
from spamfilter.mailboxes.imap.folder import ImapMailbox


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
