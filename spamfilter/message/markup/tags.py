"""Cut markup into tags, and read what each one means by itself."""

import html
import re

from spamfilter.message.markup.looks import change_of, is_sliver
from spamfilter.message.markup.styles import DECLARATIONS, Style
from spamfilter.message.memo import Memo

# Each branch matches whatever follows its opening, so nothing is ever tried twice. Groups repeat a
# bounded number of times because each turn takes memory: Python before 3.11.5 mismatches
# possessive ones.
TAG = re.compile(
    r"""<(
        /[a-zA-Z]++(?=>)
      | [sS](?i:tyle|cript)(?=[\s/>])[^<]*+.*?(?:</(?i:style|script)|\Z)[^>]*+
      | /?[a-zA-Z][^>=]*+
        (?:(?=>)|(?:=\s*+(?:"[^"]*+"|'[^']*+'|)[^>=]*+){0,9999}[^>]*+)        # ">" may be quoted
      | !(?=--)                                                                # a comment
      | [!?/][^>]*+                                                            # a declaration
    )(?:>|(?<=<!)--(?:-?>|(?:[^-]*+-(?!-!?>)){0,999}[^-]*+.*?(?:--!?>|\Z))|)""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_NAME = re.compile(r"/?[a-zA-Z][^\s/>]*+|", re.ASCII)
_ATTRIBUTE = re.compile(
    r"""([^\t-\r /="']++)(?:="|\s*+=\s*+["']?+|)((?<=")[^"]*+|(?<=')[^']*+|(?<=[=\s])\S*+|)""",
    re.ASCII,
)
_ENTITY = re.compile(r"(&#?\w{1,32};?)")
_ENTITIES = Memo(html.unescape)
_MAX_ATTRIBUTES = 200
_MAX_STYLE_CHARACTERS = 20_000
_MAX_CLASSES = 1000
_ENTITIES_AT_ONCE = 20_000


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
_BACKDROP = (("bgcolor", "background-color:{};"), ("background", "background-image:url();"))
_PRESENTATION: dict[str, tuple[tuple[str, str], ...]] = {
    **dict.fromkeys(TABLE_PARTS, _BACKDROP),
    "body": (*_BACKDROP, ("text", "color:{};")),
    # Even the least of these sizes is legible.
    "font": (("color", "color:{};"), ("size", "font-size:medium;")),
    "a": (("href", "color:linktext;"),),
}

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


class Tag:
    """A tag, read once however often it is written.

    Nearly every link and image is a new one, so all that tags have in common is looked up.
    """

    __slots__ = (
        *("address", "attributes", "change", "css", "defaults", "ends", "gap", "has_contents"),
        *("is_block", "is_end", "is_suspect", "name", "outline", "points", "style"),
    )

    def __init__(self, text: str) -> None:
        opening = found[0] if (found := _NAME.match(text)) else ""
        name, self.is_end, self.has_contents, self.is_block, self.gap, self.ends = _ROLES[opening]
        self.name = name
        """Empty for what has no effect, such as a comment."""
        self.css = ""
        """What a <style> holds, with its end tag."""
        if name in ("style", "script"):
            text, _, self.css = text.partition(">")
        attributes = _attributes(text[len(opening) :]) if name and not self.is_end else {}
        self.attributes, get = attributes, attributes.get
        self.address: str = get("href") or get("src") or get("action", "")
        self.points = bool(self.address) or (name == "img" and not self.is_end)
        """Whether it leads to a page or stands for an image."""
        self.outline = (
            f"{name}/{' '.join(attributes)}/{get('id', '').replace('/', '')}/{get('class', '')}"
        )
        """All that a selector can ask about."""
        self.defaults = _defaults(name, attributes)
        """As CSS, what its name and attributes ask for. Any other CSS overrides it."""
        self.style = unescape(get("style", "")[:_MAX_STYLE_CHARACTERS])
        self.change = _CHANGES[self.defaults + self.style]
        """Its effect if no style sheet has a rule for it."""
        self.is_suspect = self.change is not None and self.change.is_suspect

    @property
    def parts_words(self) -> bool:
        return bool(self.gap)


def _role(opening: str) -> tuple[str, bool, bool, bool, str, frozenset[str]]:
    """Return what a tag's name alone tells. Its gap is what it puts between the words around it."""
    opening = opening.lower()
    # A browser reads on in the body after its end tag.
    opening = "" if opening in ("/body", "/html") else opening
    name = opening.removeprefix("/")
    gap = "\n" if name in _PARTING else ""
    return name, name != opening, name not in _EMPTY, name in BLOCKS, gap, _ENDS.get(name, _NONE)


def _keys(outline: str) -> frozenset[str]:
    name, attributes, ids, classes = outline.lower().split("/", 3)
    keys = ["*", name, *["[" + attribute for attribute in attributes.split()]]
    for sign, values in (("#", ids), (".", classes)):
        keys += [sign + value for value in values.split(None, _MAX_CLASSES)]
    return frozenset(keys)


def unescape(text: str) -> str:
    if "&" not in text:
        return text
    # Most entities in mail are these two, and they come in hundreds.
    done, text = "", text.replace("&nbsp;", "\xa0").replace("&zwnj;", "\u200c")
    while "&" in text:
        *pieces, text = _ENTITY.split(text, _ENTITIES_AT_ONCE)
        pieces[1::2] = map(_ENTITIES.__getitem__, pieces[1::2])
        done += "".join(pieces)
        if len(pieces) < 2 * _ENTITIES_AT_ONCE:
            break
    return done + text


def alt_text(image: Tag) -> str:
    """Return what stands for an image, unless that is a speck such as a tracking pixel."""
    get = image.attributes.get
    sizes = f"width:{get('width', '')};height:{get('height', '')};"
    return "" if _IS_SPECK[sizes + image.style] else get("alt", "")


def _attributes(text: str) -> dict[str, str]:
    """Of two attributes with one name, the first counts."""
    found, attributes = _ATTRIBUTE.split(text, _MAX_ATTRIBUTES), {}
    for at in range(len(found) - 3, 0, -3):
        attributes[found[at].lower()] = found[at + 1]
    return attributes


def _defaults(name: str, attributes: dict[str, str]) -> str:
    css = "display:none;" if "hidden" in attributes or name in _NEVER_SHOWN else ""
    for attribute, declaration in _PRESENTATION.get(name, ()):
        if value := attributes.get(attribute):
            css += declaration.format(value if value.strip("# ").isalnum() else "unknown")
    return css


def _style(css: str) -> Style:
    normal, important = DECLARATIONS[css]
    return normal | important


_ROLES = Memo(_role)
KEYS = Memo(_keys)
"""What a tag with this outline offers to selectors."""
_CHANGES = Memo(lambda css: change_of(_style(css)))
_IS_SPECK = Memo(lambda css: is_sliver(_style(css)))
TAGS = Memo(Tag, max_characters=3_000_000)
