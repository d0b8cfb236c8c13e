"""What is a label: the first rule that fits a message decides. docs/folders.md prints the table.

A label is something that a person did. Reading is none, since people open spam and phones mark mail
as read. Nor is deleting, since people delete both kinds.
"""

import math
from collections.abc import Callable, Container
from typing import Literal, NamedTuple

from spamfilter.accounts.rounds.copies import DAY_SECONDS, Copy
from spamfilter.mailboxes import Mark
from spamfilter.results import Label

# `scripts/benchmark month` measures these three. Learning less certain Junk catches a little more
# spam, but good mail that nobody rescues then drags its like after it.
HAM_DAYS = 3
JUNK_DAYS = 3
SURE_PROBABILITY = 0.995
_SPAMMY_SCORE = 2


class Case(NamedTuple):
    """All that the rules may ask about a message."""

    copy: Copy
    days: float
    """How long it has lain on its side."""
    is_thin: bool
    """The model has too little mail with the label of that side to judge well."""


class Rule(NamedTuple):
    name: str
    happened: str
    result: str
    fits: Callable[[Case], bool]
    gives: Literal["ham", "spam", "side", "keyword"] | None = None
    is_firm: bool = False
    relabels: bool = False
    """It outranks an assumed label that the model holds. Merely lying somewhere does not."""

    def label(self, copy: Copy) -> Label | None:
        if self.gives == "side":
            return copy.side
        return copy.keyword if self.gives == "keyword" else self.gives


RULES = (
    Rule(
        "moved",
        "You moved it into Junk, or out of Junk or Unsure",
        "Firm, by its folder",
        lambda case: case.copy.cause == "moved",
        "side",
        is_firm=True,
    ),
    Rule(
        "answered",
        "You replied to it or flagged it, wherever it lies",
        "Firm ham",
        lambda case: case.copy.cause == "answered",
        "ham",
        is_firm=True,
    ),
    Rule(
        "keyword",
        "It was given the keyword `$Junk` or `$NotJunk`",
        "Assumed, by the keyword",
        lambda case: case.copy.cause == "keyword" and bool(case.copy.keyword),
        "keyword",
        relabels=True,
    ),
    Rule(
        "unsure",
        "It lies in the Unsure folder",
        "Nothing",
        lambda case: case.copy.place == "unsure",
    ),
    Rule(
        "found",
        "It was there when its folder was first followed",
        "Assumed, by its folder",
        lambda case: case.copy.cause == "found",
        "side",
        relabels=True,
    ),
    Rule(
        "filed",
        "You archived it, or it seems that you junked it before a round met it",
        "Assumed, by its folder",
        lambda case: case.copy.cause == "filed",
        "side",
        relabels=True,
    ),
    Rule(
        "kept",
        f"It has always scored as ham, and you have kept it for {HAM_DAYS} days",
        "Assumed ham",
        lambda case: (
            case.copy.side == case.copy.score_verdict == "ham"
            and not case.copy.is_suspect
            and case.days >= HAM_DAYS
        ),
        "ham",
    ),
    Rule(
        "unrescued",
        f"Its chance of spam is over {SURE_PROBABILITY}, and it has been in Junk {JUNK_DAYS} days",
        "Assumed spam",
        lambda case: (
            case.copy.side == case.copy.score_verdict == "spam"
            and (case.copy.score or 0) > math.log(SURE_PROBABILITY / (1 - SURE_PROBABILITY))
            and case.days >= JUNK_DAYS
        ),
        "spam",
    ),
    Rule(
        "thin",
        f"Too little of its kind is learned to judge it, and it has lain for {HAM_DAYS} days",
        "Assumed, by its folder",
        lambda case: (
            case.is_thin
            and case.copy.score_verdict in (None, "unsure", case.copy.side)
            # With little ham the cut-off is raised, and plain spam is called unsure.
            and (case.copy.side == "spam" or (case.copy.score or 0) < _SPAMMY_SCORE)
            and not case.copy.was_blocked
            and case.copy.stamp in (None, "unsure", case.copy.side)
            and case.days >= HAM_DAYS
        ),
        "side",
    ),
    Rule("waiting", "Anything else: you read it, deleted it or left it", "Nothing", lambda _: True),
)


def rule_for(copy: Copy, now: int, thin: Container[Label | None]) -> Rule:
    case = Case(copy, (now - copy.since) / DAY_SECONDS, copy.side in thin)
    return next(rule for rule in RULES if rule.fits(case))


def may_move(copy: Copy, now: int) -> bool:
    """May we take this message out of its folder, if its verdict calls for that?"""
    if copy.side != "ham" or copy.cause == "undone" or copy.marks & Mark.NOT_JUNK.value:
        return False
    if copy.label or (copy.cause, copy.keyword) == ("keyword", "spam"):
        return copy.label != "ham"
    if copy.cause != "delivered":
        return False
    if not copy.is_read or not (copy.folder and copy.folder.is_followed):
        return True
    # A phone may read mail before we meet it. But what is read and was left there, or may have
    # been fetched back from Junk between two rounds, is where its reader expects it.
    return now - copy.since < DAY_SECONDS and not copy.is_backlog and copy.stamp != "spam"
