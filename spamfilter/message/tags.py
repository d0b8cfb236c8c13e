"""Take out the tags that other filters put in a subject, such as `***SPAM***` and `{Spam?}`."""

import re

from spamfilter.system.patterns import seldom

_VERDICT = (
    "(?:spam(?:verdacht)?|junk|phish(?:ing)?|virus|infected|disarmed|bulk|suspicious|спам|pourriel)"
)
_QUALIFIER = (
    "(?:(?:possibl|probabl|likel|definitel|potentiall?|certainl)[ey]?|suspect(?:ed)?|may|be|is|as"
    "|detected|marked|high|medium|low|score|level|hits|warning|alert|e?mail|message|norton|anti"
    "|verdacht|möglicher|posible)"
)
_SCORE = r"[\d\s.,:=/?!*#+%_-]"
# Only these may stand beside the verdict, so a list's "[spam-tools]" is no tag.
_FILLER = rf"(?:{_SCORE}|\({_SCORE}{{1,12}}\)|{_QUALIFIER}){{0,30}}?"
_BRACKETED = rf"[\[{{(<]{{1,3}}{_FILLER}{_VERDICT}{_FILLER}[\]}})>]{{1,3}}"
_BETWEEN_MARKS = (
    rf"(?:\*|([+#=!?_~-])\1)[*+#=!?_~-]{{0,9}}+{_FILLER}{_VERDICT}{_FILLER}(?:\*++|\1+)"
)
_PREFIX = r"(?<![^\s:])(?<!\w )(?-i:SPAM(?:[ -](?:LOW|MED|HIGH))?):"
_SCORE_AFTER = r"(?: ?[\[(]-?\d++\.\d[\d./ ]*+[\])])?"
_TAG = seldom(rf"(?i)(?:{_BRACKETED}|{_BETWEEN_MARKS}|{_PREFIX}){_SCORE_AFTER}:? ?")

# Looking for a whole tag is slow, and these rule most mail out.
_IN_SUBJECT = re.compile(_VERDICT)
_IN_TEXT = re.compile(r"S(?:PAM|pam)[\d .,:=/?!(-]{0,12}+[\]})*]")


def untag_subject(subject: str) -> str:
    return _TAG.sub("", subject).strip() if _IN_SUBJECT.search(subject.lower()) else subject


def untag_text(text: str) -> str:
    """Replies and forwards quote the tagged subject in their text."""
    if not _IN_TEXT.search(text):
        return text
    lines = text.split("\n")
    return "\n".join([_TAG.sub("", line) if _IN_TEXT.search(line) else line for line in lines])
