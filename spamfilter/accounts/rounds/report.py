"""What a round did, as plain values."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from spamfilter.accounts.rounds.copies import Copy, Folder
from spamfilter.results import Label, Result, Training, Verdict

Action = Literal["judged", "moved", "learned"]
Progress = Callable[[Iterable[Any], str], Iterable[Any]]
"""Passes items through, and may show their count under a heading."""


class Event(NamedTuple):
    """One thing that a round did to one message."""

    action: Action
    identity: bytes
    folder: Folder
    key: str
    """With the folder, where the message was just before."""
    source: str
    outcome: Verdict
    """The verdict, or the label that was learned."""
    why: str
    """For `judged`, "new" or "again"; for `moved`, the folder that it went to; else a rule."""
    subject: str = ""
    probability: float | None = None

    @classmethod
    def about(
        cls, copy: Copy, action: Action, source: str, outcome: Result | Label, why: str
    ) -> Self:
        assert copy.identity and copy.folder
        where = action, copy.identity, copy.folder, copy.key, source
        if isinstance(outcome, str):
            return cls(*where, outcome, why)
        return cls(*where, outcome.verdict, why, outcome.subject, outcome.probability)


@dataclass
class Report:
    events: list[Event] = field(default_factory=list)
    sizes: dict[Folder, int | None] = field(default_factory=dict)
    """How many messages each folder holds, if it could be listed."""
    problems: dict[Folder, Exception] = field(default_factory=dict)
    """The first failure of each folder that had one."""
    remarks: list[str] = field(default_factory=list)
    """What a person should know, though nothing failed."""
    training: Training = field(default_factory=Training)
    doubted: list[Event] = field(default_factory=list)
    overturned: Counter[Verdict] = field(default_factory=Counter)
    """By the verdict that the filter had given, the messages that a person moved across."""
    left: Counter[Verdict | Literal["spared"]] = field(default_factory=Counter)
    """What sorting left in the inboxes. The spared score as spam, but a person has kept them."""
    waiting: int = 0
    on_both_sides: int = 0
    overruled: int = 0
    """Left as the model has them, against their folder."""
    postponed: int = 0
    """Left on a server for a later round."""

    def of(self, action: Action) -> list[Event]:
        return [event for event in self.events if event.action == action]

    def raise_first_problem(self) -> None:
        if self.problems:
            raise next(iter(self.problems.values()))
