"""Apply the rules of a page's <style> elements to its tags.

A rule is *certain* if it holds on every screen and its selector is simple enough to follow here.
Any other rule may bring text into sight, but never hides it.
"""

from collections.abc import Collection, Iterator, Set
from itertools import islice
from typing import NamedTuple

from spamfilter.message.markup.looks import Change, change_of, may_hide
from spamfilter.message.markup.styles import (
    COMMENT,
    DECLARATIONS,
    NORMAL_PIXELS,
    UNKNOWN,
    Declarations,
    Style,
)
from spamfilter.message.markup.tags import KEYS, Tag
from spamfilter.message.memo import Memo
from spamfilter.system.patterns import seldom

Keys = frozenset[str]
"""What selectors ask of an element: "td", ".class", "#id" and "[attribute". In the keys of an
element's ancestors, those of its parent come once more, after a ">"."""
NO_KEYS: Keys = frozenset()

_MAX_RULES = 20_000
_MAX_RULES_FOR_KEY = 50
_MAX_ANCESTOR_KEYS = 100
_MAX_SELECTOR_CHARACTERS = 300
_NARROWEST_SCREEN, _WIDEST_SCREEN = 320, 2000

_STATEMENT = seldom(r"([^}]*+)\}?")
_WIDTH = seldom(r"\(\s*+(min|max)-(?:device-)?width\s*+:\s*+(\d{1,9})px\s*+\)")
_ANY_SCREEN = seldom(r"@media|only|screen|all|and|print|[\s,]")
_AS_CLASS = seldom(r"""\[(class|id)~?=["']?([\w-]++)["']?\]""")
_NOT_AT_REST = seldom(r"::|:(?:hover|active|focus|before|after|first-l)")
_CONDITION = seldom(r"""(?<=[\w-])[~|^$*]?=[^\]]*+|:[\w-]++(?:\([^)]*+\))?|^.*[+~](?!=)""")
_UNFOLLOWED = seldom(r"[\\()|]")
_COMPOUND = seldom(r"[^\s>]++")
_KEY = seldom(r"[.#\[]?[\w-]++")
_PARENT_BEFORE_LAST = seldom(r">\s*+[^\s>]++$")


class Selector(NamedTuple):
    key: str
    """The rarest of its own keys, by which it is looked up."""
    own: Keys
    ancestors: Keys
    needs: Keys
    """What it asks of any element of the page."""
    specificity: tuple[int, int, int]
    is_certain: bool


class Rule(NamedTuple):
    specificity: tuple[int, int, int]
    place: int
    selector: Selector
    declarations: Declarations


class Sheet:
    """The rules of one page."""

    def __init__(self, css: str, tags: Collection[Tag]) -> None:
        outlines = {each: KEYS[each] for each in {tag.outline for tag in tags}} if css else {}
        rules = _rules_for(css, NO_KEYS.union(*outlines.values())) if css else []
        self._rules: dict[str, list[Rule]] = {}
        for rule in reversed(rules):
            if len(same_key := self._rules.setdefault(rule.selector.key, [])) < _MAX_RULES_FOR_KEY:
                same_key.append(rule)
        self._ancestor_keys = NO_KEYS.union(*[rule.selector.ancestors for rule in rules])
        keys = self._ancestor_keys.union(self._rules)
        # Any element may come between a parent and what a rule takes for its child.
        self.subjects = _having({"*"} if any(key[0] == ">" for key in keys) else keys, outlines)
        """The outlines of the tags that a rule may bear on."""
        hiding = {rule.selector.key for rule in rules if any(map(may_hide, rule.declarations))}
        self.suspects = _having(hiding, outlines)
        """Those of them that a rule may help to hide text in."""
        self._applied: dict[tuple[str, str, str, Keys], tuple[Change | None, Keys]] = {}

    def apply(self, tag: Tag, ancestors: Keys) -> tuple[Change | None, Keys]:
        """Return the tag's effect, and the keys of the ancestors of what it holds."""
        place = tag.outline, tag.defaults, tag.style, ancestors
        if not (applied := self._applied.get(place)):
            keys = KEYS[tag.outline]
            applied = self._change(tag, keys, ancestors), self._inside(keys, ancestors)
            self._applied[place] = applied
        return applied

    def _change(self, tag: Tag, keys: Keys, ancestors: Keys) -> Change | None:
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

    def _inside(self, keys: Keys, ancestors: Keys) -> Keys:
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


def _having(keys: Set[str], outlines: dict[str, Keys]) -> set[str]:
    return {outline for outline, own in outlines.items() if not keys.isdisjoint(own)}


def _rules_for(css: str, keys: Keys) -> list[Rule]:
    """Return the rules that ask only for these keys. Most of a template's rules are never used."""
    latest: dict[tuple[Selector, bool], Rule] = {}
    for place, (text, declarations, is_certain) in enumerate(islice(_rules_in(css), _MAX_RULES)):
        if not (selector := _SELECTORS[text]) or not selector.needs <= keys:
            continue
        certain = is_certain and selector.is_certain
        normal, important = declarations if certain else map(_revealing, declarations)
        if earlier := latest.get((selector, certain)):
            normal = earlier.declarations.normal | normal
            important = earlier.declarations.important | important
        if normal or important:
            kept = Declarations(normal, important)
            latest[selector, certain] = Rule(selector.specificity, place, selector, kept)
    return list(latest.values())


def _rules_in(css: str) -> Iterator[tuple[str, Declarations, bool]]:
    """Yield each selector that may hold, its declarations, and whether it must hold."""
    certainties: list[bool | None] = [True]
    for found in _STATEMENT.finditer(COMMENT.sub("", css)):
        conditions, selectors, declarations = _STATEMENTS[found[1]]
        for inner in conditions:
            outer = certainties[-1]
            certainties.append(None if None in (outer, inner) else outer and inner)
        if selectors is None:
            del certainties[max(len(certainties) - 1, 1) :]
        elif (certainty := certainties[-1]) is not None:
            for selector in selectors:
                yield selector, declarations, certainty


def _read_statement(text: str) -> tuple[list[bool | None], list[str] | None, Declarations]:
    """Read up to a "}": the at-rules that open, and a rule. With no rule, an at-rule closes."""
    *preludes, block = text.replace("<!--", "").replace("-->", "").lower().split("{", _MAX_RULES)
    declarations = DECLARATIONS[block]
    if not preludes:
        return [], None, declarations
    # A statement such as @import ends in a semicolon.
    *conditions, written = [prelude.rpartition(";")[2].strip() for prelude in preludes]
    selectors = written.split(",", _MAX_RULES) if any(declarations) else []
    return list(map(_holds_on_screens, conditions)), selectors, declarations


_STATEMENTS = Memo(_read_statement)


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
        frozenset(keys),
        (ids, len(keys) - ids - names, names),
        # Of several ancestors, only that they are there is checked, and not their order.
        simple == text and not _UNFOLLOWED.search(text) and len(set(ancestors)) == len(ancestors),
    )


_SELECTORS = Memo(_read_selector)
