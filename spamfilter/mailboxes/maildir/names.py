"""What the name of a Maildir file says: which message it is, when it came, and its flags."""

import os
import re
import time
from collections.abc import Iterable

FLAG_LETTERS = {
    "D": r"\Draft",
    "F": r"\Flagged",
    "P": "$Forwarded",
    "R": r"\Answered",
    "S": r"\Seen",
}
TRASHED = "T"

# Where a file system forbids the colon, mbsync and others write one of these; Samba, the last.
_OTHER_COLON = re.compile("[;!\uf022](?=2,)")
# Seconds, then microseconds after an M, or mbsync's count after an underscore.
_TIME = re.compile(r"([0-9]{1,20})(?:\.[^.,]*?[M_]([0-9]{1,20}))?")


def split_name(name: str) -> tuple[str, str, str]:
    """Return the lasting part of a name, the colon if any, and what follows, such as `2,RS`."""
    parts = name.partition(":")
    if not parts[1] and (colon := _OTHER_COLON.search(name)):
        return name[: colon.start()], colon[0], name[colon.end() :]
    return parts


def letters_in(info: str) -> str:
    """Return the flags from what follows the colon. Lower-case ones stand for keywords."""
    return info[2:].partition(",")[0] if info.startswith("2,") else ""


def join_name(key: str, colon: str, letters: Iterable[str]) -> str:
    return f"{key}{colon or ':'}2,{''.join(sorted(set(letters)))}"


def delivery_time(key: str) -> tuple[int, int] | None:
    found = _TIME.match(key)
    return (int(found[1]), int(found[2] or 0)) if found else None


def unique_name() -> str:
    seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
    return f"{seconds}.M{microseconds:06}P{os.getpid()}R{os.urandom(8).hex()}.spamfilter"
