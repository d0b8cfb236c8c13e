"""The mail that needs a person's word."""

from typing import Literal, NamedTuple

from spamfilter.accounts.copies import Copy
from spamfilter.accounts.database import view_state
from spamfilter.accounts.register import load_accounts
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.results import Learned, Verdict

Concern = Literal["possibly good", "unsure", "doubted"]
_MOST_USEFUL_FIRST: tuple[Concern, ...] = ("possibly good", "unsure", "doubted")
_IN_JUNK: dict[Verdict | None, Concern] = {"ham": "possibly good", "unsure": "unsure"}


class Question(NamedTuple):
    concern: Concern
    copy: Copy


def review_list(spam_filter: SpamFilter) -> list[Question]:
    """List it as the last round left it, less what has been taught since. No mailbox is opened."""
    with view_state(spam_filter.home) as state:
        folders = state.recall(load_accounts(spam_filter.home))
        waiting = [copy for folder in folders for copy in state.unsettled(folder) if not copy.label]
        copies = waiting + [copy for copy in state.doubted() if copy.label]
    held = spam_filter.learned([copy.identity or b"" for copy in copies])
    questions = [
        Question(concern, copy)
        for copy, learned in zip(copies, held, strict=True)
        if (concern := _concern(copy, learned))
    ]
    return sorted(
        questions, key=lambda each: (_MOST_USEFUL_FIRST.index(each.concern), each.copy.score or 0)
    )


def _concern(copy: Copy, learned: Learned | None) -> Concern | None:
    if learned:
        return "doubted" if learned.standing == "doubted" else None
    if copy.label or copy.cause not in ("delivered", "sorted"):
        return None
    if copy.place == "junk":
        return _IN_JUNK.get(copy.verdict)
    return "unsure" if copy.is_suspect or copy.place == "unsure" else None
