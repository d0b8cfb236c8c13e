"""What a round did, as plain values."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from spamfilter.accounts.rounds.copies import Folder
from spamfilter.results import Label, Result, Training, Verdict

Progress = Callable[[Iterable[Any], str], Iterable[Any]]
"""Passes items through, and may show their count under a heading."""


class Moved(NamedTuple):
    source: str
    """Where the message was just before."""
    result: Result
    destination: str


class Doubted(NamedTuple):
    source: str
    label: Label
    subject: str


@dataclass
class Report:
    moved: list[Moved] = field(default_factory=list)
    learned: Counter[Label] = field(default_factory=Counter)
    sizes: dict[Folder, int | None] = field(default_factory=dict)
    """How many messages each folder holds, if it could be listed."""
    problems: dict[Folder, Exception] = field(default_factory=dict)
    """The first failure of each folder that had one."""
    remarks: list[str] = field(default_factory=list)
    """What a person should know, though nothing failed."""
    training: Training = field(default_factory=Training)
    doubted: list[Doubted] = field(default_factory=list)
    overturned: Counter[Verdict] = field(default_factory=Counter)
    """By the verdict that the filter had given, the messages that a person moved across."""
    left: Counter[Verdict | Literal["spared"]] = field(default_factory=Counter)
    """What sorting left in the inboxes. The spared score as spam, but a person has kept them."""
    waiting: int = 0
    on_both_sides: int = 0
    overruled: int = 0
    """Messages whose label in the model stands, although their folder says otherwise."""
    postponed: int = 0
    """Left on a server for a later round."""

    def raise_first_problem(self) -> None:
        if self.problems:
            raise next(iter(self.problems.values()))
