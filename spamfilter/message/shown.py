"""Choose the text parts that a mail reader shows."""

from typing import NamedTuple

from spamfilter.message.mime import Part

HTML_TYPES = ("text/html", "text/x-amp-html", "text/watch-html", "application/xhtml+xml")
CALENDAR_TYPES = ("text/calendar", "text/x-vcalendar", "application/ics")
# A multipart or an attached message has a body of its own only when it is broken.
_TEXT_TYPES = ("text/", "multipart/", "message/", *HTML_TYPES, *CALENDAR_TYPES)
_PREFERENCE = {"text/html": 2, "text/plain": 1}


class Shown(NamedTuple):
    """A message's text parts, each list in reading order."""

    body: list[Part]
    """What a reader sees on opening the message."""
    attachments: list[Part]
    twins: list[Part]
    """The plain alternatives that were passed over."""


def shown_parts(parts: list[Part]) -> Shown:
    """Sort the text parts among `parts`, which are as `mime.walk` lists them."""
    first = parts[0]
    kind = first.content.media_type
    if len(parts) == 1:
        has_text = kind.startswith(_TEXT_TYPES) and first.body and not first.body.isspace()
        shown = Shown([first] if has_text else [], [], [])
    else:
        starts = [place for place, part in enumerate(parts) if part.depth == first.depth + 1]
        ends = [*starts[1:], len(parts)]
        inside = [shown_parts(parts[start:end]) for start, end in zip(starts, ends, strict=True)]
        shown = _JOINS.get(kind, _one_after_another)(inside)
    if first.content.is_attachment:
        return Shown([], shown.body + shown.attachments, [])
    return shown


def _one_after_another(inside: list[Shown]) -> Shown:
    return Shown(
        *[[part for parts in kind for part in parts] for kind in zip(*inside, strict=True)]
    )


def _best_alternative(inside: list[Shown]) -> Shown:
    """Take the last that has HTML, or else plain text. An invitation is shown beside either."""
    best = max(reversed(inside), key=_preference)
    others = [part for each in inside if each is not best for part in each.body]
    return Shown(
        best.body + [part for part in others if part.content.media_type in CALENDAR_TYPES],
        [part for each in inside for part in each.attachments],
        best.twins + [part for part in others if part.content.media_type == "text/plain"],
    )


def _preference(shown: Shown) -> int:
    return max((_PREFERENCE.get(part.content.media_type, 0) for part in shown.body), default=-1)


def _root_of_related(inside: list[Shown]) -> Shown:
    """The first HTML is the page, and any others are only its resources (RFC 2387)."""
    body, attachments, twins = _one_after_another(inside)
    page = max(inside, key=_preference).body
    return Shown(page, [part for part in body if part not in page] + attachments, twins)


_JOINS = {"multipart/alternative": _best_alternative, "multipart/related": _root_of_related}
