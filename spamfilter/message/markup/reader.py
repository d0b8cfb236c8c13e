"""Sort the text of a page into what a reader sees and what is hidden.

Only the chain of open elements is kept, and no tree is built: an HTML5 tree builder takes quadratic
time on deep nesting. Text can be hidden only inside a *suspect*, an element with some trait that
may hide it. So looks are worked out only for suspects, what they hold and what they lie in, and the
walk ends with the last of them. Where the look of a text is in doubt, it counts as seen.
"""

from functools import reduce
from itertools import count
from typing import NamedTuple, TypeAlias

from spamfilter.message.markup.looks import Look, look_inside
from spamfilter.message.markup.sheets import NO_KEYS, Keys, Sheet, style_text
from spamfilter.message.markup.tags import (
    FORMATTING,
    TABLE_PARTS,
    TAG,
    TAGS,
    Tag,
    alt_text,
    unescape,
)

# Past either limit, the rest of the text counts as seen.
MAX_TAGS = 20_000
_MAX_STEPS_FOR_TAG = 20
_MAX_CARRIED_OVER = 8
_FRAME = TABLE_PARTS - {"caption", "td", "th"}
_IN_FRAME = TABLE_PARTS - {"table"}

# An open element. A named tuple would take five times as long to make.
_Element: TypeAlias = tuple[
    Tag,
    Look,  # of the text in it
    str,  # the name of the block that it is, or lies in
    Look,  # of the cells of its table: a browser moves all else out of a table's frame
    Keys | None,  # of it and its ancestors, or None while its looks are not worked out
    "_Element",  # its parent
]
_NO_TAG, _GAP = TAGS["!"], TAGS["br"]
_ROOT: _Element = (_NO_TAG, Look(), "", Look(), NO_KEYS, None)  # type: ignore[assignment]


class Page(NamedTuple):
    text: str
    """What a reader sees. Its blank space stands for one space, however much there is."""
    alt_texts: list[str]
    """What stands for each image that a reader sees."""
    addresses: list[str]
    """What the links, images and forms in sight point to, with entities as written."""
    hidden: str
    tags: list[str]
    """The names of its tags, in order of first use."""


def read_html(markup: str) -> Page:
    pieces = TAG.split(markup, MAX_TAGS)
    tags = [_NO_TAG, *map(TAGS.__getitem__, pieces[1::2])]
    texts, rest = pieces[::2], ""
    if len(tags) > MAX_TAGS:
        texts[-1], rest = "", TAG.sub(" ", texts[-1])
    last_places = dict(zip(tags, count()))
    names = {tag.name: None for tag in last_places}
    css = "".join([style_text(tag) for tag in last_places if tag.name == "style"])
    # A browser supplies these where they are missing, and rules may name them.
    implied = [TAGS[name] for name in ("html", "body") if css and name not in names]
    sheet = Sheet(css, [*implied, *last_places])
    suspects = {
        tag: at
        for tag, at in last_places.items()
        if tag.is_suspect or tag.outline in sheet.suspects
    }
    hidden = _Reader(sheet, implied, len(tags)).take_hidden(tags, texts, suspects)
    seen = [rest] * (2 * len(tags) + 1)
    seen[:-1:2], seen[1::2] = [tag.gap for tag in tags], texts
    pointers = [tag for tag in tags if tag.points]
    return Page(
        unescape("".join(seen)),
        [unescape(alt_text(tag)) for tag in pointers if "alt" in tag.attributes],
        [tag.address for tag in pointers],
        unescape(hidden),
        list(filter(None, names)),
    )


class _Reader:
    def __init__(self, sheet: Sheet, implied: list[Tag], tags: int) -> None:
        self._sheet = sheet
        self._steps_left = _MAX_STEPS_FOR_TAG * (tags + 1000)
        self._body = reduce(self._open, implied, _ROOT)

    def take_hidden(self, tags: list[Tag], texts: list[str], suspects: dict[Tag, int]) -> str:
        """Blank out the tags, and the texts after them, that are out of sight. Return the texts."""
        hidden, element, last = [], self._body, max(suspects.values(), default=0)
        inner: _Element
        for at, tag in enumerate(tags):
            look = element[1]
            is_clear = not (look.is_suspect or element[3].is_suspect or tag in suspects)
            if is_clear and at > last:
                break
            if tag.is_end:
                element = element[5] if element[0].name == tag.name else self._end(element, tag)
            elif tag.name:
                if element[2] in tag.ends:
                    element = self._end_blocks(element, tag)
                if is_clear:
                    inner = tag, look, tag.name if tag.is_block else element[2], look, None, element
                else:
                    inner = self._open(element, tag)
                    look = inner[1]
                element = inner if tag.has_contents else inner[5]
            if not look.shows_images:
                tags[at] = _GAP if tag.gap and not look.is_removed else _NO_TAG
            if not element[1].is_legible and (text := texts[at]):
                if self._steps_left < 0:
                    break
                hidden.append(text)
                texts[at] = "\n" if element[1].leaves_gap(text) else ""
        return "".join(hidden)

    def _open(self, parent: _Element, tag: Tag) -> _Element:
        _, look, block, cell_look, keys, _ = parent
        if keys is None:
            return self._open(self._worked_out(parent), tag)
        change = tag.change
        if tag.outline in self._sheet.subjects:
            change, keys = self._sheet.apply(tag, keys)
        inner = cell_look if block in _FRAME and tag.name in _IN_FRAME else look
        if change:
            inner = look_inside(inner, change)
        if tag.name in _FRAME:
            return tag, look, tag.name, inner, keys, parent
        return tag, inner, tag.name if tag.is_block else block, cell_look, keys, parent

    def _worked_out(self, element: _Element) -> _Element:
        tags = []
        while element[4] is None:
            tags.append(element[0])
            element = element[5]
        return reduce(self._open, reversed(tags), element)

    def _end(self, innermost: _Element, ending: Tag) -> _Element:
        """End an element that others were left open in. A stray end tag ends nothing."""
        element, left_open = innermost, []
        # Only a table's own end tags reach out of its cells.
        barriers = ("table",) if ending.name in TABLE_PARTS else TABLE_PARTS
        while (tag := element[0]).name != ending.name:
            self._steps_left -= 1
            if element is _ROOT or tag.name in barriers or self._steps_left < 0:
                return innermost
            left_open.append(tag)
            element = element[5]
        return self._carry_over(element[5], left_open, tag)

    def _end_blocks(self, element: _Element, starting: Tag) -> _Element:
        """End the blocks whose end tag may be left out before this start tag."""
        left_open = []
        while element[2] in starting.ends:
            left_open.append(element[0])
            element = element[5]
        return self._carry_over(element, left_open[:-1], left_open[-1])

    def _carry_over(self, element: _Element, left_open: list[Tag], ended: Tag) -> _Element:
        """Open again what a browser would, of the elements in an ended one, innermost first."""
        if ended.name in TABLE_PARTS:
            return element
        carried = [
            tag for tag in left_open if tag.name in FORMATTING or tag.is_block > ended.is_block
        ]
        for tag in reversed(carried[:_MAX_CARRIED_OVER]):
            element = self._open(element, tag)
        return element
