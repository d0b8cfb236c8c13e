"""Sort the text of a page into what a reader sees and what is hidden.

Only the chain of open elements is kept, and no tree is built: an HTML5 tree builder takes quadratic
time on deep nesting. Where the look of a text is in doubt, it counts as seen.
"""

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
    Look,  # of the cells in it: a browser moves all else out of a table's frame
    Keys,  # of it and its ancestors
    "_Element",  # its parent
]
_NO_TAG = TAGS["!"]
_ROOT: _Element = (_NO_TAG, Look(), "", Look(), NO_KEYS, None)  # type: ignore[assignment]


class Page(NamedTuple):
    text: str
    """What a reader sees."""
    alt_texts: list[str]
    """What stands for each image that a reader sees."""
    addresses: list[str]
    """What the links, images and forms in sight point to, with entities as written."""
    hidden: str
    tags: list[str]
    """The names of its tags, in order of first use."""


def read_html(markup: str) -> Page:
    pieces = TAG.split(markup, MAX_TAGS)
    tags = list(map(TAGS.__getitem__, pieces[1::2]))
    rest = TAG.sub(" ", pieces.pop()) if len(tags) == MAX_TAGS else ""
    distinct = dict.fromkeys(tags)
    names = {tag.name: None for tag in distinct}
    css = "".join([style_text(tag) for tag in distinct if tag.name == "style"])
    # A browser supplies these where they are missing, and rules may name them.
    implied = [TAGS[name] for name in ("html", "body") if css and name not in names]
    reader = _Reader(Sheet(css, [*implied, *distinct]), _MAX_STEPS_FOR_TAG * (len(tags) + 1000))
    reader.read([*implied, _NO_TAG, *tags], [""] * len(implied) + pieces[::2])
    return Page(
        unescape("".join(reader.seen) + rest),
        [unescape(alt_text(tag)) for tag in reader.pointers if "alt" in tag.attributes],
        [tag.address for tag in reader.pointers],
        unescape("".join(reader.hidden)),
        list(filter(None, names)),
    )


class _Reader:
    def __init__(self, sheet: Sheet, steps: int) -> None:
        self.seen: list[str] = []
        self.hidden: list[str] = []
        self.pointers: list[Tag] = []
        self._sheet = sheet
        self._steps_left = steps

    def read(self, tags: list[Tag], texts: list[str]) -> None:
        """Take in each tag, and the text after it."""
        seen, element = self.seen, _ROOT
        # However much blank space lies between two texts, it comes to one space.
        is_apart = False
        for tag, text in zip(tags, texts, strict=False):
            if tag.is_end:
                if tag.parts_words and not element[1].is_removed:
                    is_apart = True
                element = element[5] if element[0].name == tag.name else self._end(element, tag)
            elif tag.name:
                if element[2] in tag.ends:
                    element = self._end_blocks(element, tag)
                inner = self._open(element, tag)
                if tag.parts_words and not inner[1].is_removed:
                    is_apart = True
                if tag.points and inner[1].shows_images:
                    self.pointers.append(tag)
                if tag.has_contents:
                    element = inner
            if not text:
                continue
            if not element[1].is_legible and self._steps_left >= 0:
                self.hidden.append(text)
                is_apart = is_apart or element[1].leaves_gap(text)
            elif text.isspace():
                is_apart = True
            else:
                seen.append(" " + text if is_apart else text)
                is_apart = False
        seen.append(" " * is_apart)

    def _open(self, parent: _Element, tag: Tag) -> _Element:
        _, look, block, cell_look, keys, _ = parent
        change = tag.change
        if tag in self._sheet.subjects:
            change, keys = self._sheet[tag, keys]
        inner = cell_look if block in _FRAME and tag.name in _IN_FRAME else look
        if change:
            inner = look_inside(inner, change)
        if not tag.is_block:
            return tag, inner, block, cell_look, keys, parent
        return tag, look if tag.name in _FRAME else inner, tag.name, inner, keys, parent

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
