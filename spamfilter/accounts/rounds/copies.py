"""What is known of a folder, and of each message that is or was stored in one."""

from dataclasses import dataclass
from typing import Literal

from spamfilter.accounts.register import LABEL_OF, Place
from spamfilter.mailboxes import Mark
from spamfilter.results import Label, Verdict

DAY_SECONDS = 24 * 3600

Cause = Literal[
    "found", "delivered", "sorted", "filed", "moved", "answered", "keyword", "undone", "ignored"
]
"""The last thing of note that happened to a message.

found      It was there when its folder was first followed.
delivered  It arrived, or another filter put it there.
sorted     We moved it.
filed      It was archived, or it reached Junk unseen by us but probably by a person's hand.
moved      A person moved it into Junk, or out of Junk or Unsure.
answered   A person replied to it or flagged it.
keyword    It was given $Junk or $NotJunk.
undone     `undo` moved it back, or took back the label that a round gave it.
ignored    It cannot be read, or is a forward in a folder of forwards.
"""
UNDECIDED: tuple[Cause, ...] = ("delivered", "sorted", "undone")
"""The causes that say nothing of what a person thinks of a message."""

Owed = Literal["refresh", "restore"]
"""Why a message that has its label must be compared with the model again.

refresh  The model may hold an older tokenizer's reading of it.
restore  The model is a new one, which may lack it.
"""


@dataclass(frozen=True)
class Folder:
    id: int
    name: str
    place: Place
    account: str
    """The name of its account, or its own name if it is not followed."""
    is_followed: bool
    is_sorted: bool
    """Mail may be moved into it or out of it."""
    is_started: bool
    """It has been listed since it was first followed, so what turns up in it now is new."""
    version: str | None
    """What the mailbox gave as its version before it was last listed."""


@dataclass(slots=True, eq=False)
class Copy:
    """A message in one folder. When the message moves, the next copy inherits from this one."""

    id: int | None
    folder: Folder | None
    """None for one that is remembered from a backup, or from a folder no longer followed."""
    key: str
    """Empty for one that we have moved, and have yet to meet at its destination."""
    place: Place
    marks: int
    since: int
    """When the message was first met on this side of the line between ham and spam."""
    is_backlog: bool = False
    """It was there when its folder was first followed, and has not been settled since."""
    identity: bytes | None = None
    """None until it has been read."""
    stamp: Verdict | None = None
    cause: Cause | None = None
    """None until it has been traced."""
    verdict: Verdict | None = None
    """The latest, whatever was done about it. A list of senders may have decided it."""
    overruled: Verdict | None = None
    """The score's own verdict, if a list gave another."""
    was_blocked: bool = False
    """The block list has at some time made it spam, which is no reason to learn it."""
    score: float | None = None
    scored_by: str | None = None
    is_suspect: bool = False
    """It has at some time been called unsure or spam."""
    is_marked: bool = False
    """We have marked it as unsure."""
    bound_for: Place | None = None
    """We have set out to move it there."""
    label: Label | None = None
    """What the model held when it was settled. None while it waits."""
    is_doubted: bool = False
    owed: Owed | None = None
    left_at: int | None = None

    @property
    def side(self) -> Label | None:
        return LABEL_OF[self.place]

    @property
    def score_verdict(self) -> Verdict | None:
        """The only verdict that a label may rest on."""
        return self.overruled or self.verdict

    @property
    def speaks_for_its_label(self) -> bool:
        """A person has moved or answered it, and its label agrees with that."""
        said = {"moved": self.side, "answered": "ham"}.get(self.cause or "")
        return bool(said) and said == self.label

    @property
    def is_read(self) -> bool:
        return bool(self.marks & Mark.SEEN.value)

    @property
    def keyword(self) -> Label | None:
        """The label that $Junk or $NotJunk gives. With both, mail programs disagree."""
        return _KEYWORD_LABELS.get(self.marks & KEYWORDS)

    @property
    def account(self) -> str | None:
        return self.folder.account if self.folder else None


# Plain numbers, since arithmetic on flags is slow enough to show over a large folder.
KEYWORDS = (Mark.JUNK | Mark.NOT_JUNK).value
ANSWERS = (Mark.ANSWERED | Mark.FLAGGED).value
_KEYWORD_LABELS: dict[int, Label] = {Mark.JUNK.value: "spam", Mark.NOT_JUNK.value: "ham"}
