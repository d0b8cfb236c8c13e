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
MAX_TAGS = 50_000
_MAX_STEPS_FOR_TAG = 20
_MAX_CARRIED_OVER = 8

# An open element: its tag, the look inside it, the name of the block that it is or lies in, the
# keys of it and its ancestors, and its parent. A named tuple would take five times as long to make.
_Element: TypeAlias = tuple[Tag, Look, str, Keys, "_Element"]
_ROOT: _Element = (TAGS["!"], Look(), "", NO_KEYS, None)  # type: ignore[assignment]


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
    written, texts = pieces[1::2], pieces[2::2]
    rest = TAG.sub(" ", texts.pop()) if len(written) == MAX_TAGS else ""
    tags = list(map(TAGS.__getitem__, written))
    names = dict.fromkeys([tag.name for tag in tags])
    css = ""
    if "style" in names:
        styles = zip(tags, written, strict=True)
        css = "".join([style_text(tag, text) for tag, text in styles if tag.name == "style"])
    # A browser supplies these where they are missing, and rules may name them.
    implied = [TAGS[name] for name in ("html", "body") if name not in names]
    reader = _Reader(Sheet(css), _MAX_STEPS_FOR_TAG * (len(tags) + 1000))
    reader.read([TAGS["!"], *implied, *tags], [*[""] * len(implied), pieces[0], *texts])
    return Page(
        unescape("".join(reader.seen) + rest),
        [unescape(alt_text(tag)) for tag in reader.pointers if tag.name == "img"],
        [tag.address for tag in reader.pointers],
        unescape("".join(reader.hidden)),
        list(filter(None, names)),
    )


class _Reader:
    def __init__(self, sheet: Sheet, steps: int) -> None:
        self.seen: list[str] = []
        self.hidden: list[str] = []
        self.pointers: list[Tag] = []
        self._sheet = sheet or None
        self._steps_left = steps

    def read(self, tags: list[Tag], texts: list[str]) -> None:
        """Take in each tag, and the text after it."""
        seen, element = self.seen, _ROOT
        for tag, text in zip(tags, texts, strict=False):
            if tag.is_end:
                at_tag = element[1]
                is_innermost = element[0].name == tag.name != "body"
                element = element[4] if is_innermost else self._end(element, tag.name)
                look = element[1]
            else:
                if element[2] in tag.ends:
                    element = self._end_blocks(element, tag)
                inner = self._open(element, tag)
                at_tag = inner[1]
                if tag.opens:
                    element = inner
                if (tag.address or tag.name == "img") and at_tag.shows_images():
                    self.pointers.append(tag)
                look = element[1]
            if not at_tag.is_removed:
                seen.append(tag.gap)
            if look.is_legible or self._steps_left < 0:
                seen.append(text)
            elif text:
                self.hidden.append(text)
                if look.leaves_gap(text):
                    seen.append(" ")

    def _open(self, parent: _Element, tag: Tag) -> _Element:
        _, look, block, keys, _ = parent
        change = tag.change
        if self._sheet is not None and tag.name:
            change, keys = self._sheet.apply(tag, keys)
        if change:
            look = look_inside(look, change)
        return tag, look, tag.name if tag.is_block else block, keys, parent

    def _end(self, innermost: _Element, name: str) -> _Element:
        """End an element that others were left open in. A stray end tag ends nothing."""
        if name in ("body", "html"):
            return innermost
        element, left_open = innermost, []
        # Only a table's own end tags reach out of its cells.
        barriers = ("table",) if name in TABLE_PARTS else TABLE_PARTS
        while (tag := element[0]).name != name:
            self._steps_left -= 1
            if element is _ROOT or tag.name in barriers or self._steps_left < 0:
                return innermost
            left_open.append(tag)
            element = element[4]
        return self._carry_over(element[4], left_open, tag)

    def _end_blocks(self, element: _Element, starting: Tag) -> _Element:
        """End the blocks whose end tag may be left out before this start tag."""
        left_open = []
        while element[2] in starting.ends:
            left_open.append(element[0])
            element = element[4]
        return self._carry_over(element, left_open[:-1], left_open[-1])

    def _carry_over(self, element: _Element, left_open: list[Tag], ended: Tag) -> _Element:
        """Open again what a browser would, of the elements in an ended one, innermost first."""
        if any(tag.name in TABLE_PARTS for tag in (*left_open, ended)):
            return element
        carried = [
            tag for tag in left_open if tag.name in FORMATTING or tag.is_block > ended.is_block
        ]
        for tag in reversed(carried[:_MAX_CARRIED_OVER]):
            element = self._open(element, tag)
        return element
