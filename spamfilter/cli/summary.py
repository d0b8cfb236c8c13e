"""An explanation in two plain sentences."""

from collections import defaultdict

from spamfilter.results import Explanation
from spamfilter.system.display import printable

_WORDING = "its wording"
_ASPECTS = {
    _WORDING: ("subject", "body", "fragments", "phrases"),
    "who sent it": ("sender", "addresses", "style", "names", "facts"),
    "the way it came": ("route", "origin", "headers", "layout"),
    "its links": ("links",),
    "how it is built": ("structure",),
    "your corrections of other mail from the same list or sender": ("source",),
}
_ASPECT_OF = {field: aspect for aspect, fields in _ASPECTS.items() for field in fields}
_OPENINGS = {
    "spam": "This looks like spam.",
    "ham": "This looks like good mail.",
    "unsure": "This could be either spam or good mail, so it is not junked.",
}
_EXAMPLES = 3


def summarize(explanation: Explanation) -> str:
    shares: defaultdict[str, float] = defaultdict(float)
    for field, log_odds in explanation.fields.items():
        shares[_ASPECT_OF.get(field, field)] += log_odds
    verdict = explanation.result.verdict
    signs = {"spam": [1], "ham": [-1], "unsure": [1, -1]}[verdict]
    reasons = [text for sign in signs if (text := _reason(explanation, shares, sign))]
    return " ".join([_OPENINGS[verdict], *reasons])


def _reason(explanation: Explanation, shares: dict[str, float], sign: int) -> str:
    """Name what points most strongly one way."""
    aspect = max(shares, key=lambda each: sign * shares[each])
    if sign * shares[aspect] < 0.1:
        return ""
    words = [
        f'"{printable(clue.text[:30])}"'
        for clue in explanation.clues
        if clue.field in ("subject", "body") and clue.text.isalpha() and sign * clue.log_odds > 0
    ]
    examples = ", ".join(list(dict.fromkeys(words))[:_EXAMPLES]) if aspect == _WORDING else ""
    kind = "spam" if sign > 0 else "good mail"
    return f"What points most to {kind} is {aspect}{f', such as {examples}' if examples else ''}."
