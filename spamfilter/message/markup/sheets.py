"""Apply the rules of a page's <style> elements to its tags.

A rule is *certain* if it holds on every screen and its selector is simple enough to follow here.
Any other rule may bring text into sight, but never hides it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spamfilter.message.markup.looks import Change, change_of
from spamfilter.message.markup.styles import (
    COMMENT,
    DECLARATIONS,
    NORMAL_PIXELS,
    UNKNOWN,
    Declarations,
    Style,
)
from spamfilter.message.markup.tags import Tag
from spamfilter.message.memo import Memo

Keys = frozenset[str]
"""What selectors ask of an element: "td", ".class", "#id" and "[attribute". In the keys of an
element's ancestors, those of its parent come once more, after a ">"."""
NO_KEYS: Keys = frozenset()

_MAX_RULES = 20_000
_MAX_RULES_FOR_KEY = 50
_MAX_ANCESTOR_KEYS = 100
_MAX_SELECTOR_CHARACTERS = 300
_NARROWEST_SCREEN, _WIDEST_SCREEN = 320, 2000

_BRACE = re.compile(r"([^{}]*+)(?:\{([^{}]*+)\}|([{}])|\Z)")
_WIDTH = re.compile(r"\(\s*+(min|max)-(?:device-)?width\s*+:\s*+(\d{1,9})px\s*+\)")
_ANY_SCREEN = re.compile(r"@media|only|screen|all|and|print|[\s,]")
_AS_CLASS = re.compile(r"""\[(class|id)~?=["']?([\w-]++)["']?\]""")
_NOT_AT_REST = re.compile(r"::|:(?:hover|active|focus|before|after|first-l)")
_CONDITION = re.compile(r"""(?<=[\w-])[~|^$*]?=[^\]]*+|:[\w-]++(?:\([^)]*+\))?|^.*[+~](?!=)""")
_UNFOLLOWED = re.compile(r"[\\()|]")
_COMPOUND = re.compile(r"[^\s>]++")
_KEY = re.compile(r"[.#\[]?[\w-]++")
_PARENT_BEFORE_LAST = re.compile(r">\s*+[^\s>]++$")


class Selector(NamedTuple):
    key: str
    """The rarest of its own keys, by which it is looked up."""
    own: Keys
    ancestors: Keys
    specificity: tuple[int, int, int]
    is_certain: bool


class Rule(NamedTuple):
    specificity: tuple[int, int, int]
    place: int
    selector: Selector
    declarations: Declarations


class Sheet(dict[tuple[Tag, Keys], tuple[Change | None, Keys]]):
    """The rules of one page.

    `sheet[tag, ancestors]` is the tag's effect, and the keys of the ancestors of what it holds.
    """

    def __init__(self, css: str, tags: list[Tag]) -> None:
        self._rules, self._ancestor_keys = _INDEXES[css]
        self.subjects = self._subjects(tags) if self._rules else set()
        """The tags that a rule may bear on."""

    def _subjects(self, tags: list[Tag]) -> set[Tag]:
        keys = self._ancestor_keys.union(self._rules)
        if any(key[0] in "*>" for key in keys):
            return set(tags)
        attributes = {"class", "id", *[key[1:] for key in keys if key[0] == "["]}
        return {
            tag for tag in tags if tag.name in keys or not attributes.isdisjoint(tag.attributes)
        }

    def __missing__(self, place: tuple[Tag, Keys]) -> tuple[Change | None, Keys]:
        tag, ancestors = place
        keys = _keys_of(tag)
        applied = self[place] = self._change(tag, keys, ancestors), self._inside(keys, ancestors)
        return applied

    def _change(self, tag: Tag, keys: set[str], ancestors: Keys) -> Change | None:
        rules = [
            rule
            for key in keys
            for rule in self._rules.get(key, ())
            if rule.selector.own <= keys and rule.selector.ancestors <= ancestors
        ]
        if not rules:
            return tag.change
        rules.sort(key=lambda rule: (rule.specificity, rule.place))
        cascade = [*(rule.declarations for rule in rules), DECLARATIONS[tag.style]]
        style = dict(DECLARATIONS[tag.defaults].normal)
        for declarations in cascade:
            style |= declarations.normal
        for declarations in cascade:
            style |= declarations.important
        return change_of(style)

    def _inside(self, keys: set[str], ancestors: Keys) -> Keys:
        if not self._ancestor_keys or len(ancestors) > _MAX_ANCESTOR_KEYS:
            return ancestors
        kept = [key for key in ancestors if key[0] != ">"]
        return self._ancestor_keys.intersection([*kept, *keys, *[f">{key}" for key in keys]])


def style_text(tag: Tag) -> str:
    """Return the CSS in a <style> element."""
    # AMP hides the whole page until its script has run.
    if "amp4email-boilerplate" in tag.attributes:
        return ""
    css = tag.css.rpartition("</")[0]
    return f"@media {media}{{{css}}}" if (media := tag.attributes.get("media")) else css


def _keys_of(tag: Tag) -> set[str]:
    keys = {"*", tag.name}
    for name, value in tag.attributes.items():
        keys.add(f"[{name}")
        if name in ("class", "id"):
            keys.update(("." if name == "class" else "#") + each for each in value.lower().split())
    return keys


def _index(css: str) -> tuple[dict[str, list[Rule]], Keys]:
    """Return the rules by their selector's key, and all that they ask of ancestors."""
    latest: dict[tuple[str, bool], Rule] = {}
    for place, (selectors, declarations, is_certain) in enumerate(_rules_in(css)):
        for text in selectors.split(","):
            if len(latest) < _MAX_RULES and (selector := _SELECTORS[text]):
                certain = is_certain and selector.is_certain
                normal, important = declarations if certain else map(_revealing, declarations)
                if earlier := latest.get((text, certain)):
                    normal = earlier.declarations.normal | normal
                    important = earlier.declarations.important | important
                if normal or important:
                    kept = Declarations(normal, important)
                    latest[text, certain] = Rule(selector.specificity, place, selector, kept)
    rules: dict[str, list[Rule]] = {}
    for rule in reversed(latest.values()):
        if len(same_key := rules.setdefault(rule.selector.key, [])) < _MAX_RULES_FOR_KEY:
            same_key.append(rule)
    return rules, NO_KEYS.union(*[rule.selector.ancestors for rule in latest.values()])


_INDEXES = Memo(_index)


def _rules_in(css: str) -> Iterator[tuple[str, Declarations, bool]]:
    """Yield the selectors and declarations of each rule that may hold, and whether it must."""
    css = COMMENT.sub("", css).replace("<!--", "").replace("-->", "").lower()
    certainties: list[bool | None] = [True]
    for found in _BRACE.finditer(css):
        prelude, block, brace = found.groups()
        # A statement such as @import ends in a semicolon.
        prelude = prelude.rpartition(";")[2].strip()
        outer = certainties[-1]
        if brace == "{":
            inner = _holds_on_screens(prelude)
            certainties.append(None if None in (outer, inner) else outer and inner)
        elif brace and len(certainties) > 1:
            certainties.pop()
        elif block and outer is not None and any(declarations := DECLARATIONS[block]):
            yield prelude, declarations, outer


def _holds_on_screens(condition: str) -> bool | None:
    """Return whether an at-rule holds on every screen, or None if it holds on none."""
    if "keyframes" in condition or condition.split() == ["@media", "print"]:
        return None
    widths = _WIDTH.findall(condition)
    least = max((int(width) for bound, width in widths if bound == "min"), default=0)
    most = min((int(width) for bound, width in widths if bound == "max"), default=_WIDEST_SCREEN)
    if "," not in condition and (most < _NARROWEST_SCREEN or least > _WIDEST_SCREEN):
        return None
    has_more = _ANY_SCREEN.sub("", _WIDTH.sub("", condition))
    return not has_more and least <= _NARROWEST_SCREEN and most >= _WIDEST_SCREEN


def _revealing(style: Style) -> Style:
    """Return what is left of a style when it only may apply."""
    kept: Style = {}
    for trait, value in style.items():
        if trait in ("color", "background-color"):
            kept[trait] = UNKNOWN
        elif trait == "font-size":
            kept |= {trait: (NORMAL_PIXELS, 0)} if value[0] > 0 else {}
        elif value == (trait in ("background-image", "painted", "positioned")):
            kept[trait] = value
    return kept


def _read_selector(text: str) -> Selector | None:
    text = text.strip()
    if len(text) > _MAX_SELECTOR_CHARACTERS or text.startswith("@") or _NOT_AT_REST.search(text):
        return None
    text = _AS_CLASS.sub(lambda found: ("." if found[1] == "class" else "#") + found[2], text)
    text = text.replace(":root", "html")
    simple = _CONDITION.sub("", text).strip()
    if not (compounds := [_KEY.findall(each) for each in _COMPOUND.findall(simple)]):
        return None
    own = compounds.pop()
    ancestors = [key for compound in compounds for key in compound]
    keys = own + ancestors
    if compounds and _PARENT_BEFORE_LAST.search(simple):
        ancestors += [f">{key}" for key in compounds[-1]]
    ids, names = sum(key[0] == "#" for key in keys), sum(key[0].isalpha() for key in keys)
    return Selector(
        # Ids and classes sort before attributes and names.
        min(own, default="*"),
        frozenset(own),
        frozenset(ancestors),
        (ids, len(keys) - ids - names, names),
        # Of several ancestors, only that they are there is checked, and not their order.
        simple == text and not _UNFOLLOWED.search(text) and len(set(ancestors)) == len(ancestors),
    )


_SELECTORS = Memo(_read_selector)
