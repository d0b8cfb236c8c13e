"""How text looks inside an element, given its style and the look outside it."""

from dataclasses import dataclass
from functools import lru_cache

from spamfilter.message.markup.styles import (
    CLEAR,
    INHERITED,
    NORMAL_PIXELS,
    REMOVALS,
    SHIFTS,
    SLIVERS,
    UNKNOWN,
    Colour,
    Style,
)

_MIN_LEGIBLE_PIXELS = 4
# Of 255, in whichever of red, green and blue differs most. The palest small print is beyond it.
_MIN_LEGIBLE_CONTRAST = 24
# A background is pale if red, green and blue all reach this. Dark text is legible on any such.
_PALE = 192
_CONCEALING = (*REMOVALS, *SHIFTS, "cropped", "faint", "invisible")


@dataclass(frozen=True, slots=True, eq=False)
class Change:
    """What an element's style does to the look."""

    is_suspect: bool
    removes: bool
    fades: bool
    invisible: bool | None
    font_size: tuple[float, float]
    colour: Colour
    background: Colour


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    is_legible: bool = True
    shows_images: bool = True
    is_suspect: bool = False
    """It lies in an element that may hide text."""
    is_removed: bool = False
    """It takes no room on the page, and nothing inside it can undo that."""
    is_faded: bool = False
    """It is transparent, and nothing inside it can undo that."""
    is_invisible: bool = False
    pixels: float = NORMAL_PIXELS
    colour: Colour = (0, 0, 0)
    background: Colour = (255, 255, 255)

    def leaves_gap(self, text: str) -> bool:
        """Whether this text, though it cannot be read, parts the words around it."""
        return not self.is_removed and (self.pixels >= _MIN_LEGIBLE_PIXELS or text.isspace())


# Equal ones are mostly one object, so that `look_inside` can know them by identity, which is quick.
_shared_change = lru_cache(maxsize=1024)(Change)
_shared_look = lru_cache(maxsize=1024)(Look)


def is_sliver(style: Style) -> bool:
    return any(map(style.get, SLIVERS))


def may_hide(style: Style) -> bool:
    """Whether any one trait could help to hide text. No mix of other styles hides any."""
    pixels, share = style.get("font-size", (0, 1))
    colour, background = style.get("color", UNKNOWN), style.get("background-color", UNKNOWN)
    return (
        any(map(style.get, _CONCEALING))
        or (pixels < _MIN_LEGIBLE_PIXELS and share < 1)
        or colour == CLEAR
        or min(colour, default=0) > _PALE - _MIN_LEGIBLE_CONTRAST
        or 0 <= min(background, default=_PALE) < _PALE
    )


def change_of(style: Style) -> Change | None:
    if not style:
        return None
    get = style.get
    return _shared_change(
        may_hide(style),
        any(map(get, REMOVALS))
        or (get("cropped", False) and is_sliver(style))
        or (get("positioned", False) and any(map(get, SHIFTS))),
        get("faint", False),
        get("invisible"),
        get("font-size", (0, 1)),
        UNKNOWN if get("painted") else get("color", INHERITED),
        # A box that was moved may lie over anything.
        UNKNOWN if get("background-image") or get("positioned") else get("background-color", CLEAR),
    )


@lru_cache(maxsize=4096)
def look_inside(outside: Look, change: Change) -> Look:
    removed = outside.is_removed or change.removes
    faded = outside.is_faded or change.fades
    invisible = outside.is_invisible if change.invisible is None else change.invisible
    pixels = change.font_size[0] + change.font_size[1] * outside.pixels
    colour = outside.colour if change.colour == INHERITED else change.colour
    background = (
        outside.background if change.background in (CLEAR, INHERITED) else change.background
    )
    shows = not (removed or faded or invisible)
    legible = shows and pixels >= _MIN_LEGIBLE_PIXELS and _stands_out(colour, background)
    suspect = outside.is_suspect or change.is_suspect
    return _shared_look(
        legible, shows, suspect, removed, faded, invisible, pixels, colour, background
    )


def _stands_out(colour: Colour, background: Colour) -> bool:
    if colour == CLEAR:
        return False
    contrasts = [abs(ink - paper) for ink, paper in zip(colour, background, strict=False)]
    return not contrasts or max(contrasts) >= _MIN_LEGIBLE_CONTRAST
