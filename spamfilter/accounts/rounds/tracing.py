"""Work out how a message came to be where it is. Nothing here touches a file or a clock."""

from collections.abc import Sequence

from spamfilter.accounts.rounds.copies import ANSWERS, DAY_SECONDS, KEYWORDS, Cause, Copy

# One message can be sent to two accounts. It has moved between them only if it has just left one.
_CROSSING_SECONDS = 600
_INHERITED = (
    *("cause", "since", "verdict", "score", "scored_by", "is_suspect", "is_marked"),
    *("overruled", "was_blocked", "label", "is_doubted", "owed"),
)


def find_earlier(copy: Copy, others: Sequence[Copy], now: int) -> Copy | None:
    """Among the copies of one message, find the one that this one was moved or copied from."""
    traced = [other for other in others if other.cause]
    departed = [other for other in traced if other.left_at and _could_precede(other, copy, now)]
    if departed:
        return max(departed, key=lambda other: (other.left_at, other.side == copy.side))
    twins = (other for other in traced if _is_beside(other, copy))
    return next((t for t in twins if t.side == copy.side or t.bound_for == copy.place), None)


def is_on_both_sides(copy: Copy, others: Sequence[Copy]) -> bool:
    """Some programs move by copying, and delete the original later."""
    return any(_is_beside(other, copy) and other.side != copy.side for other in others)


def inherit(copy: Copy, earlier: Copy, now: int) -> None:
    """Carry on a message's story from its earlier copy, and add the move."""
    met_at = copy.since
    for name in _INHERITED:
        setattr(copy, name, getattr(earlier, name))
    if copy.place == earlier.bound_for:
        copy.cause, copy.since = "undone" if copy.cause == "undone" else "sorted", met_at
    elif copy.side != earlier.side:
        copy.cause = _cause_of_crossing(copy, earlier, met_at, now)
        copy.since, copy.label = met_at, None
        if copy.side == "spam":
            return  # Whoever junks what they have answered has changed their mind.
    elif not _is_archived(earlier, copy):
        copy.bound_for = earlier.bound_for
    elif copy.cause == "delivered" or (copy.cause == "undone" and not copy.label):
        copy.cause = "filed"
    note_marks(copy, earlier.marks)


def note_marks(copy: Copy, before: int) -> None:
    """Take the marks that a message has gained as the latest word on it."""
    # A mail program's own filter may set a keyword, so that yields to what a person did.
    is_firm = copy.cause in ("moved", "answered")
    if copy.marks & ~before & ANSWERS:
        copy.cause, copy.label = "answered", None
    elif (copy.marks ^ before) & KEYWORDS and copy.keyword and not is_firm:
        copy.cause, copy.label = "keyword", None


def needs_score(copy: Copy) -> bool:
    """Does the cause of a message that is met for the first time depend on its score?"""
    return not copy.is_backlog or copy.place == "inbox"


def first_cause(copy: Copy, is_thin: bool) -> Cause:
    """Say how a message came to be where it is first met."""
    if copy.is_backlog:
        return "delivered" if _is_only_a_guess(copy, is_thin) else "found"
    if copy.place == "archive":
        is_filed = copy.score_verdict == "ham" or (copy.is_read and copy.score_verdict != "spam")
        return "filed" if is_filed and copy.stamp != "spam" else "delivered"
    if copy.place == "junk":
        if copy.stamp in ("ham", "unsure"):
            # Delivery put it in the inbox. A second filter may have overruled that, but reads none.
            return "moved" if copy.is_read else "filed"
        if copy.is_read and not copy.stamp and copy.score_verdict != "ham":
            return "filed"
    return "delivered"


def _cause_of_crossing(copy: Copy, earlier: Copy, met_at: int, now: int) -> Cause:
    if not copy.side:
        return "delivered"
    if copy.is_backlog and earlier.label:
        return "found"  # Its folder may merely be followed under a new name and label.
    if now - met_at > DAY_SECONDS:
        # So long on both sides, it may have been delivered twice, and one of the two deleted.
        return "filed" if copy.side == "spam" else "delivered"
    was_long_gone = earlier.key and met_at - (earlier.left_at or met_at) > DAY_SECONDS
    if was_long_gone and copy.side == "ham" and not copy.is_read:
        return "delivered"  # Junk was emptied, and the same spam has come again.
    return "moved"


def _is_only_a_guess(copy: Copy, is_thin: bool) -> bool:
    """Is this part of a folder's backlog mail that no person has sorted yet?"""
    if copy.place == "archive":
        return False
    if copy.place == "junk" and copy.was_blocked:
        return True
    if copy.stamp and not copy.is_read:
        return copy.place == "inbox" or copy.stamp == "spam"
    if copy.place != "inbox":
        return False
    is_unsure = copy.score_verdict == "unsure" and not copy.is_read and not is_thin
    return is_unsure or "spam" in (copy.stamp, copy.score_verdict)


def _could_precede(other: Copy, copy: Copy, now: int) -> bool:
    if other.account in (None, copy.account):
        return True
    # One that has no key is still on its way to where we sent it.
    return bool(other.key) and now - (other.left_at or 0) < _CROSSING_SECONDS


def _is_beside(other: Copy, copy: Copy) -> bool:
    return other.id != copy.id and not other.left_at and other.account == copy.account


def _is_archived(earlier: Copy, copy: Copy) -> bool:
    """Has it gone on to another ham folder, rather than been renumbered or brought back?"""
    if copy.side != "ham" or earlier.place != copy.place:
        return copy.place == "archive"
    # Where no inbox is known, every ham folder counts as one.
    here, there = copy.folder, earlier.folder
    return bool(here and there and here.id != there.id and here.account == there.account)
