"""What the filter answers: plain values that every interface shares."""

from typing import Literal, NamedTuple

Label = Literal["ham", "spam"]
Verdict = Literal["ham", "unsure", "spam"]
Standing = Literal["firm", "assumed", "doubted"]
"""A label is a person's word; or only where the message lay; or that, and contradicted."""

# Wherever an array has an axis of classes, ham is 0 and spam is 1.
LABELS: tuple[Label, Label] = ("ham", "spam")
VERDICTS: tuple[Verdict, Verdict, Verdict] = ("ham", "unsure", "spam")
STANDINGS: tuple[Standing, Standing, Standing] = ("firm", "assumed", "doubted")

ListName = Literal["allowed", "blocked", "correspondent"]
Proof = Literal["pass", "none", "fail"]
"""What the user's own server reports of a From address: genuine, nothing, or forged."""


class Match(NamedTuple):
    """The entry on a list of senders that covers a message."""

    list: ListName
    entry: str
    proof: Proof


class Ruling(NamedTuple):
    """A list gave another verdict than the score did."""

    match: Match
    overruled: Verdict


class Result(NamedTuple):
    """The filter's opinion of one message."""

    verdict: Verdict
    probability: float
    score: float
    """Log-odds of spam, never saturated."""
    subject: str = ""
    reason: str | None = None
    """Why the message itself was not judged, in a few hyphenated words of our own; else None."""
    match: Match | None = None
    """The sender's entry on a list, even if it changed nothing."""
    overruled: Verdict | None = None
    """The score's own verdict, if that entry gave another."""

    @property
    def ruling(self) -> Ruling | None:
        """Set if a list decided the verdict. The probability and the score remain the model's."""
        return Ruling(self.match, self.overruled) if self.match and self.overruled else None

    @property
    def score_verdict(self) -> Verdict:
        """The verdict with the lists left out, which is the only one to learn from."""
        return self.overruled or self.verdict

    @property
    def is_unscored(self) -> bool:
        """Neither the model nor a list could judge it."""
        return bool(self.reason and not self.overruled)

    @classmethod
    def unscored(cls, reason: str, subject: str = "") -> "Result":
        return cls("unsure", 0.5, 0.0, subject, reason)


class Clue(NamedTuple):
    """One token's share of a score. The text comes from the mail, so escape it for display."""

    field: str
    text: str
    log_odds: float


class Explanation(NamedTuple):
    """A score taken apart: `baseline` and the clues add up to it, as do `baseline` and `fields`."""

    result: Result
    baseline: float
    fields: dict[str, float]
    clues: list[Clue]
    """Strongest first, whichever way they point."""


class Lesson(NamedTuple):
    """A message to learn."""

    raw: bytes
    label: Label
    firm: bool = False
    """A person said so of this very message, which makes it a correction."""


class Learned(NamedTuple):
    """What the model holds of one message."""

    label: Label
    standing: Standing
    teacher: str = ""
    """The site's user who taught it; empty for the model's owner."""
    is_stale: bool = False
    """An older tokenizer read it."""


class Change(NamedTuple):
    """What one commit did to one message. None means not learned."""

    identity: bytes
    before: Learned | None
    after: Learned | None

    @property
    def is_newly_doubted(self) -> bool:
        was, now = (each and each.standing for each in (self.before, self.after))
        return now == "doubted" != was


class Training(NamedTuple):
    """What a call to `learn` did, in messages."""

    new: int = 0
    relabelled: int = 0
    known: int = 0
    conflicting: int = 0
    """Given as both ham and spam, so learned as neither."""
    unreadable: int = 0
    expired: int = 0
    """The oldest, forgotten to keep the model within `max_messages`."""
    doubted: int = 0
    """Of the new, those that the rest of the mail contradicts. They count for nothing."""
    refreshed: int = 0
    """Of the known, those that an older tokenizer had read, and were read afresh."""
    outranked: int = 0
    """Of the known, those that keep the other label, because it rests on a stronger word."""


class Taught(NamedTuple):
    training: Training
    changes: list[Change]
    identities: list[bytes]
    """That of each lesson, in the order given."""


class Forgetting(NamedTuple):
    """What a call to `forget` did, in messages."""

    forgotten: int
    unknown: int


class Status(NamedTuple):
    """What the model holds."""

    ham: int
    spam: int
    tokens: int
    classifier: str
    stemming: str | None
    ham_cutoff: float
    spam_cutoff: float
    home: str
    store: str
    advice: str | None
    """What to do next, when training is missing or thin."""
    doubted: int = 0
    stale: int = 0
    """How many messages an older tokenizer read."""
