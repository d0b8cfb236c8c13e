"""A message's body as text that is safe to show. Nothing that it points to is fetched."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from bs4 import BeautifulSoup
from bs4.element import PageElement, Tag

from spamfilter.message.excerpt import unpadded
from spamfilter.message.formats import calendar_texts, without_uuencoded
from spamfilter.message.markup import read_html
from spamfilter.message.markup.tags import BLOCKS, TAG, TAGS, alt_text, unescape
from spamfilter.message.mime import Part
from spamfilter.message.shown import CALENDAR_TYPES, HTML_TYPES, shown_parts
from spamfilter.system.display import printable

# Laying out more would hold up the next key.
MAX_CHARACTERS, MAX_LINES = 10_000, 300
# The tree builder's time grows with the square of the depth. Later text is shown without layout.
MAX_TAGS = 3000
MAX_MARKUP_CHARACTERS = 500_000
MAX_PARTS = 5
CUT = "[The rest is not shown.]"

_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "ul", "ol", "hr"}
_CELLS = {"td", "th"}
# Until the end, these stand for breaks that merge with their neighbours, as margins do.
_LINE, _PARAGRAPH = "\x1e", "\x1d"
_BLANKS = re.compile("[ \t\n\xa0]+")
_LONE_BULLET = re.compile(f"• [{_LINE}{_PARAGRAPH} ]++(?!•)")
_BREAKS = re.compile(f" ?[{_LINE}{_PARAGRAPH}][{_LINE}{_PARAGRAPH} ]*")


def body_text(parts: list[Part]) -> str:
    shown = shown_parts(parts)
    for chosen in (shown.body, shown.twins, shown.attachments):
        texts = [_part_text(part) for part in chosen[:MAX_PARTS]]
        if text := _tidy("\n\n".join(texts + [CUT] * (len(chosen) > MAX_PARTS))):
            return text
    return ""


def _part_text(part: Part) -> str:
    text, media_type = part.text(), part.content.media_type
    if media_type in HTML_TYPES:
        return _html_text(text)
    if media_type in CALENDAR_TYPES and (texts := calendar_texts(text)[:MAX_PARTS]):
        return "\n\n".join(_html_text(each) if is_html else each for each, is_html in texts)
    return without_uuencoded(text)[0]


def _tidy(text: str) -> str:
    text = unpadded(text)
    lines = [printable(line.expandtabs()).rstrip() for line in text[:MAX_CHARACTERS].split("\n")]
    kept = [line for at, line in enumerate(lines) if line or lines[at - 1]]
    is_cut = len(text) > MAX_CHARACTERS or len(kept) > MAX_LINES
    return "\n".join(kept[:MAX_LINES] + ["", CUT] * is_cut).strip("\n")


def _html_text(markup: str) -> str:
    pieces = TAG.split(markup[:MAX_MARKUP_CHARACTERS], MAX_TAGS)
    page = read_html(markup[:MAX_MARKUP_CHARACTERS])
    rest = TAG.sub(" ", pieces.pop())
    plain = "".join(
        _plain_tag(piece) if at % 2 else _plain_words(piece, page.text, page.hidden)
        for at, piece in enumerate(pieces)
    )
    # Without a tag, Beautiful Soup warns of text that looks like an address.
    soup = BeautifulSoup(f"<div>{plain}{_plain_words(rest, page.text, page.hidden)}", "html.parser")
    text = re.sub("  +", " ", "".join(_lay_out(soup))).replace("\n ", "\n")
    text = _LONE_BULLET.sub("• ", text)
    text = _BREAKS.sub(lambda run: "\n\n" if _PARAGRAPH in run[0] else "\n", text)
    return text + f"\n\n{CUT}" * (len(markup) > MAX_MARKUP_CHARACTERS)


def _plain_tag(written: str) -> str:
    """Write a tag anew. Python's own parser takes quadratic time over broken ones."""
    tag = TAGS[written]
    if not (tag.parts_words or tag.name == "a"):
        return ""
    # These would have the parser take all that follows for text.
    name = "div" if tag.name in ("title", "textarea", "iframe") else tag.name
    if tag.is_end:
        return f"</{name}>"
    note = _host(tag.address) if name == "a" else alt_text(tag)
    return f'<{name} title="{html.escape(printable(unescape(note[:200])))}">'


def _plain_words(written: str, seen: str, hidden: str) -> str:
    """Leave out what the filter found to be hidden from a reader."""
    text = unescape(written)
    if text.strip() and text in hidden and text not in seen:
        return " "
    return html.escape(text.replace(_LINE, " ").replace(_PARAGRAPH, " "))


def _host(address: str) -> str:
    with suppress(ValueError):
        # Browsers read a backslash as a slash, which can hide where a link leads.
        return urlsplit(unescape(address).strip().replace("\\", "/")).hostname or ""
    return ""


def _lay_out(soup: BeautifulSoup) -> Iterator[str]:
    """Walk with a stack, since mail may nest deeper than Python may recurse."""
    waiting: list[tuple[PageElement | str, bool]] = [(soup, False)]
    while waiting:
        element, is_verbatim = waiting.pop()
        if isinstance(element, Tag):
            before, after = _edges(element)
            yield before
            is_verbatim = is_verbatim or element.name == "pre"
            waiting.append((after, False))
            waiting += [(child, is_verbatim) for child in reversed(element.contents)]
        elif isinstance(element, str):
            yield element.replace(" ", "\xa0") if is_verbatim else _BLANKS.sub(" ", element)


def _edges(tag: Tag) -> tuple[str, str]:
    """Return what stands before an element's contents, and what after."""
    note = str(tag.get("title", "")).strip()
    if tag.name == "a":
        return "", f" <{note}>" if note else ""
    if tag.name == "img":
        return f" [{note}] " if note else " ", ""
    if tag.name == "br":
        return "\n", ""
    if tag.name == "li":
        return f"{_LINE}• ", _LINE
    if tag.name in _PARAGRAPHS:
        return _PARAGRAPH, _PARAGRAPH
    return (_LINE, _LINE) if tag.name in BLOCKS - _CELLS else (" ", " ")
