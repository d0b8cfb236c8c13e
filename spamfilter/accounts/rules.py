"""When the place of a message is the user's word, and when it is only the filter's guess."""

import re
from collections.abc import Container

from spamfilter.accounts.judged import Judgement
from spamfilter.accounts.state import Message
from spamfilter.message.stamp import VERDICT_HEADER, header_span
from spamfilter.results import VERDICTS, Label, Verdict

_STAMP = re.compile(
    rb"^%s: (%s);" % (VERDICT_HEADER.encode(), "|".join(VERDICTS).encode()), re.MULTILINE
)
_VERDICT_BY_BYTES = {verdict.encode(): verdict for verdict in VERDICTS}


def stamped_verdict(raw: bytes) -> Verdict | None:
    _, end, _ = header_span(raw)
    found = _STAMP.search(raw, 0, end)
    return _VERDICT_BY_BYTES[found[1]] if found else None


def filed_as(verdict: Verdict) -> Label:
    """Unsure mail is delivered with the ham."""
    return "spam" if verdict == "spam" else "ham"


def is_untouched(
    message: Message,
    label: Label,
    judgement: Judgement | None,
    followed: Container[str],
    filtered: Container[str],
) -> bool:
    """Is an unread message, now in folders of this label, still where no person put it?"""
    if (message.label, label) == ("spam", "ham"):
        return False  # No filter takes mail out of Junk, whatever it has said of it since.
    places = [copy.folder.name for copy in message.copies]
    if judgement and not judgement.answered:
        if judgement.mailbox in followed:
            return judgement.mailbox in places
        return filed_as(judgement.verdict) == label
    if judgement or message.origin not in places:
        return False
    if label == "ham" and message.origin in filtered:
        # `filter` has yet to see it, and would never move it once it was learned as ham.
        return True
    return message.stamp is not None and filed_as(message.stamp) == label


def has_crossed(message: Message, label: Label, verdict: Verdict | None) -> bool:
    """Did the user bring it here from the other side, since `sync` last settled it?"""
    if message.label != label:
        return True
    return message.stage == "waiting" and verdict is not None and filed_as(verdict) != label
