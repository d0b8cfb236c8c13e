"""An explanation in two plain sentences."""

from collections import defaultdict

from spamfilter.results import Explanation, Match, Result
from spamfilter.system.display import printable

_WORDING = "its wording"
_ASPECTS = {
    _WORDING: ("subject", "body", "fragments", "phrases"),
    "who sent it": ("sender", "addresses", "style", "names", "facts"),
    "the way it came": ("route", "origin", "headers", "layout"),
    "its links": ("links",),
    "how it is built": ("structure",),
    "what you have said of mail from this list or sender": ("source",),
}
_ASPECT_OF = {field: aspect for aspect, fields in _ASPECTS.items() for field in fields}
_OPENINGS = {
    "spam": "This looks like spam.",
    "ham": "This looks like good mail.",
    "unsure": "This could be either spam or good mail.",
}
_EXAMPLES = 3
_LISTED = {
    "allowed": "you have allowed {}",
    "blocked": "you have blocked {}",
    "correspondent": "you have written to {}, who is therefore allowed",
}
_BY_SCORE = {"spam": "spam", "ham": "good mail", "unsure": "unsure"}


def summarize(explanation: Explanation) -> str:
    result, match = explanation.result, explanation.result.match
    if result.ruling:
        opening = _about_ruling(result, result.ruling.match)
    else:
        opening = _OPENINGS[result.verdict] + (_about_match(match) if match else "")
    if result.reason:
        return opening
    shares: defaultdict[str, float] = defaultdict(float)
    for field, log_odds in explanation.fields.items():
        shares[_ASPECT_OF.get(field, field)] += log_odds
    signs = {"spam": [1], "ham": [-1], "unsure": [1, -1]}[result.score_verdict]
    reasons = [text for sign in signs if (text := _reason(explanation, shares, sign))]
    return " ".join([opening, *reasons])


def _about_ruling(result: Result, match: Match) -> str:
    why = _LISTED[match.list].format(match.entry)
    if result.verdict == "spam":
        text = f"This is spam because {why}."
    elif result.verdict == "ham":
        text = f"This is good mail because {why}, and your server confirms the sender."
    else:
        text = f"This is not junked because {why}, though nothing confirms the sender."
    by_score = f" By its score alone it would be {_BY_SCORE[result.score_verdict]}."
    return text if result.reason else text + by_score


def _about_match(match: Match) -> str:
    why = _LISTED[match.list].format(match.entry)
    if match.proof == "fail":
        return f" Although {why}, your server reports that the sender is forged."
    return f" Also, {why}."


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
