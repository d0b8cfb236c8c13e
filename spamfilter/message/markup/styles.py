"""Read CSS declarations, keeping only what decides whether text can be seen."""

import colorsys
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from spamfilter.message.memo import Memo
from spamfilter.system.patterns import seldom

Colour = tuple[int, ...]
"""Red, green and blue from 0 to 255, or one of these three."""
UNKNOWN: Colour = ()
CLEAR: Colour = (-1,)
INHERITED: Colour = (-2,)

Style = dict[str, Any]
"""Values by trait. A trait is named after its CSS property, or after what several of them do."""


class Declarations(NamedTuple):
    normal: Style
    important: Style


COMMENT = seldom(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
NORMAL_PIXELS = 16.0
_MAX_DECLARATIONS = 1000
_MAX_FAINT_OPACITY = 0.1
_OFF_SCREEN_PIXELS = -500

_NUMBER = r"[+-]?(?:\d{1,20}+\.?\d{0,20}+|\.\d{1,20}+)"
_LENGTH = seldom(rf"({_NUMBER})([a-z%]*+)", re.ASCII)
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "rem": 16}
_SHARES = {"em": 1, "%": 0.01, "ex": 0.5, "ch": 0.5}
_KEEPS_PARENTS = ("inherit", "unset", "currentcolor")
# In the "font" shorthand a bare number is a weight, unless it is zero.
_SIZE_IN_FONT = seldom(rf"(?:^|\s)({_NUMBER}[a-z%]++|0\b)", re.ASCII)
_WORD = seldom(r"[#\w-]++(?:\([^)]*+\)?)?")
_HEX = seldom(r"#?([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_COLLAPSED = seldom(r"rect\((?:[01](?:px)?[\s,]*+){4}\)|inset\((?:50|100)%\)|scale[xy]?\(0[,)]")


def _read_colour(value: str) -> Colour:
    if value in _KEEPS_PARENTS:
        return INHERITED
    if value in ("transparent", "none"):
        return CLEAR
    if found := _HEX.fullmatch(value):
        digits = found[1] if len(found[1]) > 4 else "".join(2 * digit for digit in found[1])
        red, green, blue, alpha, *_ = bytes.fromhex(digits + "ff")
        return _with_opacity((red, green, blue), alpha / 255)
    if value.startswith(("rgb", "hsl")):
        return _read_colour_function(value)
    import webcolors

    try:
        return tuple(webcolors.name_to_rgb(value))
    except ValueError:
        return UNKNOWN


def _read_colour_function(value: str) -> Colour:
    numbers = _LENGTH.findall(value, 0, 100)
    if len(numbers) not in (3, 4):
        return UNKNOWN
    scales = (255, 255, 255, 1) if value.startswith("rgb") else (360, 100, 100, 1)
    shares = [
        min(max(float(number) / (100 if unit == "%" else scale), 0), 1)
        for (number, unit), scale in zip([*numbers, ("1", "")], scales, strict=False)
    ]
    if value.startswith("hsl"):
        shares[:3] = colorsys.hls_to_rgb(shares[0], shares[2], shares[1])
    return _with_opacity(tuple(round(255 * share) for share in shares[:3]), shares[3])


def _with_opacity(colour: Colour, opacity: float) -> Colour:
    if opacity <= _MAX_FAINT_OPACITY:
        return CLEAR
    return colour if opacity >= 1 - _MAX_FAINT_OPACITY else UNKNOWN


COLOURS = Memo(_read_colour)


def _size(value: str) -> tuple[float, float]:
    """Return a length as pixels, plus a share of the parent's font size."""
    if value in (*_KEEPS_PARENTS, "smaller", "larger"):
        return 0, 1
    if found := _LENGTH.fullmatch(value):
        number, unit = float(found[1]), found[2]
        if unit in _SHARES:
            return 0, number * _SHARES[unit]
        return number * _PIXELS.get(unit, NORMAL_PIXELS), 0
    return NORMAL_PIXELS, 0


def _pixels(value: str) -> float:
    pixels, share = _size(value)
    # A percentage of a box is far more than that of a font.
    return pixels + share * (600 if value.endswith("%") else NORMAL_PIXELS)


def _font_size(value: str) -> Style:
    return {} if value.startswith("-") else {"font-size": _size(value)}


def _font(value: str) -> Style:
    found = _SIZE_IN_FONT.search(value)
    return _font_size(found[1] if found else value)


def _background(value: str) -> Style:
    words = [word for word in _WORD.findall(value, 0, 200) if not word.isdigit()]
    colour = next((COLOURS[word] for word in words if len(COLOURS[word]) == 3), None)
    # A function that gives no plain colour is an image, a gradient or a tint.
    has_image = any("(" in word and COLOURS[word] == UNKNOWN for word in words)
    return {"background-color": colour or CLEAR, "background-image": has_image}


def _opacity(value: str) -> Style:
    found = _LENGTH.fullmatch(value)
    faint = found and float(found[1]) / (100 if found[2] else 1) <= _MAX_FAINT_OPACITY
    return {"faint": bool(faint)}


def _flag(trait: str, holds: Callable[[str], object]) -> Callable[[str], Style]:
    return lambda value: {trait: bool(holds(value))}


SLIVERS = ("height", "max-height", "width", "max-width")
"""Each is true for a box too thin to hold text."""
SHIFTS = ("left", "top", "right")
"""Each is true for a shift off the screen, which takes effect if the box is `positioned`."""
REMOVALS = ("display", "text-indent", "margin-left", "margin-top", "clip", "clip-path", "transform")
"""Each is true for a value that takes the box out of sight, with all that it holds."""

_READERS: dict[str, Callable[[str], Style]] = {
    "display": _flag("display", lambda value: value == "none"),
    "visibility": lambda value: (
        {} if value in _KEEPS_PARENTS else {"invisible": value in ("hidden", "collapse")}
    ),
    "opacity": _opacity,
    "font-size": _font_size,
    "font": _font,
    "color": lambda value: {"color": COLOURS[value]},
    "background": _background,
    "background-color": lambda value: {"background-color": COLOURS[value]},
    "background-image": _flag("background-image", lambda value: value != "none"),
    "position": _flag("positioned", lambda value: value in ("absolute", "fixed", "relative")),
    **dict.fromkeys(
        ("background-clip", "-webkit-background-clip"),
        _flag("painted", lambda value: value == "text"),
    ),
    **dict.fromkeys(
        ("overflow", "overflow-x", "overflow-y"),
        _flag("cropped", lambda value: value in ("hidden", "clip")),
    ),
    **{name: _flag(name, lambda value: 0 <= _pixels(value) <= 2) for name in SLIVERS},
    **{
        name: _flag(name, lambda value: _pixels(value) <= _OFF_SCREEN_PIXELS)
        for name in (*SHIFTS, "text-indent", "margin-left", "margin-top")
    },
    **{name: _flag(name, _COLLAPSED.match) for name in ("clip", "clip-path", "transform")},
}
_NOTHING = Declarations({}, {})


def _read_declaration(text: str) -> Declarations:
    name, _, value = text.lower().partition(":")
    read = _READERS.get(name.strip())
    value, _, priority = value.partition("!")
    if not read or not (value := value.strip()):
        return _NOTHING
    return Declarations({}, read(value)) if priority else Declarations(read(value), {})


_ONE_DECLARATION = Memo(_read_declaration)


def _read_declarations(text: str) -> Declarations:
    normal: Style = {}
    important: Style = {}
    for each in (COMMENT.sub("", text) if "/*" in text else text).split(";", _MAX_DECLARATIONS):
        if (found := _ONE_DECLARATION[each]) is not _NOTHING:
            normal |= found.normal
            important |= found.important
    return Declarations(normal, important)


DECLARATIONS = Memo(_read_declarations)
