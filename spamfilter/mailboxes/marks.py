"""What a person or a mail program has noted on a message, and IMAP's names for it."""

from collections.abc import Iterable
from enum import IntFlag


class Mark(IntFlag):
    """The values are stored, so none may change."""

    NONE = 0
    SEEN = 1
    ANSWERED = 2
    FLAGGED = 4
    JUNK = 8
    NOT_JUNK = 16
    UNSURE = 32


SYSTEM_FLAGS = {Mark.SEEN: r"\Seen", Mark.ANSWERED: r"\Answered", Mark.FLAGGED: r"\Flagged"}
# We write the first spelling (RFC 9051 2.3.2). The others are Thunderbird's and Apple Mail's.
KEYWORDS = {
    Mark.JUNK: ("$Junk", "Junk"),
    Mark.NOT_JUNK: ("$NotJunk", "NotJunk", "NonJunk", "$NonJunk"),
    Mark.UNSURE: ("$Unsure",),
}
_BY_NAME = {name.lower(): mark for mark, name in SYSTEM_FLAGS.items()} | {
    name.lower(): mark for mark, names in KEYWORDS.items() for name in names
}


def marks_of(flags: Iterable[str]) -> Mark:
    """Read IMAP flags and keywords, in any letter case."""
    return Mark(sum({_BY_NAME.get(flag.lower(), 0) for flag in flags}))
