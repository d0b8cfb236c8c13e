"""What a move from one folder to another teaches: the rule `moved` in docs/folders.md."""

from spamfilter.mailboxes.folder_names import role_by_name, role_of
from spamfilter.results import Label


def label_of_move(source: str, target: str) -> Label | None:
    """Deleting a spam, or filing it with other spam, says nothing new about it."""
    before, after = _levels(source), _levels(target)
    if role_of(after) == "junk":
        return None if role_of(before) == "junk" else "spam"
    return "ham" if role_of(after) in ("inbox", "filed") and _holds_suspects(before) else None


def _holds_suspects(levels: list[str]) -> bool:
    """Is this Junk, a folder within it, or Unsure? A mailing list about spam is none of them."""
    is_named = "junk" in map(role_by_name, levels) or levels[-1].casefold() == "unsure"
    return is_named and role_of(levels) != "trash"


def _levels(folder: str) -> list[str]:
    # Dovecot does not say which delimiter it uses, but where that is a dot, no name has a slash.
    return folder.split("/" if "/" in folder else ".")
