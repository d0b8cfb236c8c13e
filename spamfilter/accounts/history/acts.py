"""What one command did, as plain values."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from spamfilter.results import Change, Learned, Standing, Verdict

# A larger group of lessons gets one entry in all. Naming each would slow a bulk training by a
# tenth or more, and crowd the daily mail out of the history.
MAX_NAMED_LESSONS = 200

Action = Literal["judged", "moved", "learned", "forgot", "allowed"]
Command = Literal[
    "run", "sync", "filter", "review", "train", "forget", "serve", "bogofilter", "undo"
]
ROUNDS: tuple[Command, ...] = ("run", "sync", "filter")


class Heading(NamedTuple):
    sender: str = ""
    subject: str = ""


class Entry(NamedTuple):
    """One thing that was done to one message, or to many in one folder."""

    action: Action
    identity: bytes
    """For many messages, any bytes that stand for their folder."""
    verdict: Verdict
    """The verdict, or the label that was learned or forgotten."""
    why: str
    probability: float | None = None
    standing: Standing | None = None
    destination: str | None = None
    """The folder that it was moved to, or the address that was allowed."""
    messages: int = 1
    filed_as: Verdict | None = None
    """For new mail, the verdict that decided where its reader would find it."""


class Move(NamedTuple):
    identity: bytes
    origin: str
    destination: str
    key: str
    """Its key at the destination, or empty if it was not found there."""
    held: Learned | None
    """What the model held of it beforehand."""


@dataclass
class Act:
    """A round, a training or an answer: what `undo` takes back as one."""

    command: Command
    user: str = ""
    """Whose model; empty for the site's, or a person's only one."""
    teacher: str = ""
    model_id: str = ""
    entries: list[Entry] = field(default_factory=list)
    sources: dict[bytes, str] = field(default_factory=dict)
    """By identity, a PATH for each message that was seen or moved."""
    headings: dict[bytes, Heading] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    number: int | None = None
    """None until it is recorded."""
    time: int = 0

    @property
    def allowings(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.action == "allowed"]


def word_of(learned: Learned | None) -> tuple[str, bool, str] | None:
    """Return what somebody said of a message, without what the model has made of it since."""
    return learned and (learned.label, learned.standing == "firm", learned.teacher)
