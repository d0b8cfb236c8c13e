"""Cut markup into tags, and read what each one means by itself."""

import html
import re
from dataclasses import dataclass

from spamfilter.message.markup.looks import Change, change_of, is_sliver
from spamfilter.message.markup.memo import Memo
from spamfilter.message.markup.styles import (
    COLOURS,
    DECLARATIONS,
    NORMAL_PIXELS,
    UNKNOWN,
    Declarations,
    Style,
)

# Each branch matches whatever follows its opening, so nothing is ever tried twice. Groups repeat a
# bounded number of times because each turn takes memory: Python before 3.11.5 mismatches
# possessive ones.
TAG = re.compile(
    r"""<(
        (?i:style|script)(?=[\s/>])[^<]*+.*?(?:</(?i:style|script)|\Z)[^>]*+
      | /?[a-zA-Z][^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+'|)[^>=]*+){0,9999}[^>]*+  # ">" may be quoted
      | !(?=--)                                                                # a comment
      | [!?/][^>]*+                                                            # a declaration
    )(?:(?<=<!)--(?:-?>|(?:[^-]*+-(?!-!?>)){0,999}[^-]*+.*?(?:--!?>|\Z))|>?)""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_NAME = re.compile(r"(/?)([a-zA-Z][^\s/>]*+)|", re.ASCII)
_ATTRIBUTE = re.compile(r"""([^\s/=]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?""", re.ASCII)
_ENTITY = re.compile(r"(&#?\w{1,32};?)")
_ENTITIES = Memo(html.unescape)
_MAX_TAG_CHARACTERS = 1 << 20


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TABLE_PARTS = _names("table caption thead tbody tfoot tr td th")
_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_SECTIONS = _HEADINGS | _names(
    """address article aside blockquote center dd details div dl dt fieldset figcaption figure
    footer form header legend li main menu nav ol p pre section summary ul"""
)
BLOCKS = (
    TABLE_PARTS | _SECTIONS | _names("body button head html iframe option select textarea title")
)
"""Browsers show any other element inline, even an invented one."""
FORMATTING = _names("a b big code em font i nobr s small strike strong tt u")
"""These go on after the end of a block that they were left open in."""
_EMPTY = _names("area base br col embed hr img input link meta param script source style track wbr")
_PARTING = BLOCKS | _names("br hr img input")
_NEVER_SHOWN = _names("datalist noembed template title")
_PAINTABLE = TABLE_PARTS | {"body"}

# The open blocks that each start tag ends, as in the HTML standard's "optional tags".
_IN_ROW = _SECTIONS | {"td", "th", "caption"}
_ENDS = {
    **dict.fromkeys(_SECTIONS | {"hr", "table"}, _names("p head title")),
    **dict.fromkeys(("dd", "dt"), _names("p dd dt")),
    **dict.fromkeys(("td", "th"), _IN_ROW),
    **dict.fromkeys(("thead", "tbody", "tfoot"), _IN_ROW | _names("tr thead tbody tfoot")),
    "tr": _IN_ROW | {"tr"},
    "li": _names("p li"),
    "option": _names("option"),
    "body": _names("head title"),
}
_NONE = _names("")


@dataclass(slots=True, eq=False)
class Tag:
    name: str
    """Empty for a comment or a declaration."""
    is_end: bool
    opens: bool
    """Whether it starts an element that has contents."""
    is_block: bool
    gap: str
    """What it puts between the texts on its two sides."""
    ends: frozenset[str]
    attributes: dict[str, str]
    address: str
    """What it links to or loads."""
    defaults: Style
    """What its name and attributes ask for, which any CSS overrides."""
    inline: Declarations
    change: Change | None
    """Its effect if no style sheet has a rule for it."""


def unescape(text: str) -> str:
    if "&" not in text:
        return text
    pieces = _ENTITY.split(text)
    pieces[1::2] = map(_ENTITIES.__getitem__, pieces[1::2])
    return "".join(pieces)


def alt_text(image: Tag) -> str:
    """Return what stands for an image, unless that is a speck such as a tracking pixel."""
    if not (text := image.attributes.get("alt")):
        return ""
    sizes = ";".join(f"{name}:{image.attributes.get(name, '')}" for name in ("width", "height"))
    style = DECLARATIONS[sizes].normal | image.inline.normal | image.inline.important
    return "" if is_sliver(style) else text


def _read_tag(text: str) -> Tag:
    opening = _NAME.match(text)
    assert opening
    is_end, name = bool(opening[1]), (opening[2] or "").lower()
    attributes = {}
    if name and not is_end:
        end = text.find(">") % (len(text) + 1) if name in ("style", "script") else len(text)
        found = _ATTRIBUTE.findall(text, opening.end(), min(end, _MAX_TAG_CHARACTERS))
        attributes = {key.lower(): value.strip("\"'") for key, value in reversed(found)}
    defaults = _defaults(name, attributes)
    inline = DECLARATIONS[unescape(attributes.get("style", ""))]
    return Tag(
        name,
        is_end,
        bool(name) and not is_end and name not in _EMPTY,
        name in BLOCKS,
        " " if name in _PARTING else "",
        _NONE if is_end else _ENDS.get(name, _NONE),
        attributes,
        attributes.get("href") or attributes.get("src") or attributes.get("action", ""),
        defaults,
        inline,
        change_of(defaults | inline.normal | inline.important),
    )


def _defaults(name: str, attributes: dict[str, str]) -> Style:
    style: Style = {}
    if "hidden" in attributes or name in _NEVER_SHOWN:
        style["display"] = True
    if name in _PAINTABLE:
        if colour := attributes.get("bgcolor"):
            style["background-color"] = COLOURS[colour.strip().lower()]
        if attributes.get("background"):
            style["background-image"] = True
    if name == "a" and "href" in attributes:
        style["color"] = UNKNOWN
    elif name == "font" and "size" in attributes:
        # Even the least of these sizes is legible.
        style["font-size"] = NORMAL_PIXELS, 0
    if name in ("font", "body") and (colour := attributes.get("color") or attributes.get("text")):
        style["color"] = COLOURS[colour.strip().lower()]
    return style


TAGS = Memo(_read_tag)
