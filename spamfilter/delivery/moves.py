"""What a move from one folder to another teaches."""

import re

from spamfilter.mailboxes.folder_names import Role, role_of
from spamfilter.results import Label


def label_of_move(source: str, target: str) -> Label | None:
    """Deleting a spam, or filing it with other spam, says nothing new about it."""
    was_junk, now = _role(source) == "junk", _role(target)
    if was_junk:
        return "ham" if now in ("inbox", "filed") else None
    return "spam" if now == "junk" else None


def _role(folder: str) -> Role:
    return role_of(re.split(r"[./]", folder))
