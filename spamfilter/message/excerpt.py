"""Fit a text of any length into the room that a field has."""

from collections.abc import Iterator

# Shares of the room. What they leave goes to the words in between.
_OPENING, _ENDING = 0.6, 0.15
# The middle is sampled in evenly spaced stretches. They are widened only if, once repeated words
# are dropped, the first sample does not nearly fill the room.
_FIRST_SAMPLE, _FULL_ENOUGH = 1.5, 0.7
_STRETCHES = 8
_MAX_STRETCH_CHARACTERS = 2000
_SAMPLE_STEP = 13
_MAX_LINES = 50_000
# The spacing of the first words reaches the tokens, as runs of bytes.
_FIRST_WORDS = 60
_CHUNK_CHARACTERS = 256 * 1024
# These take no room on the page. Newsletters put hundreds of them after their preview line.
_PADDING = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b"
    "\u202c\u202d\u202e\u2060\u2061\u2062\u2063\u2064\u2066\u2067\u2068\u2069\ufe0f\ufeff"
)
_ASCII = bytes(range(0x80))
_BLANKS = "\u2800\u3164\uffa0"
_FILLERS = dict.fromkeys(_PADDING, "") | dict.fromkeys(_BLANKS, " ")


def unpadded(text: str) -> str:
    if not text.isascii():
        # Most text is nearly all ASCII, and what is left is quick to search.
        foreign = "".join(
            [each.encode().translate(None, _ASCII).decode() for each in _chunks(text)]
        )
        for filler in filter(foreign.__contains__, _FILLERS):
            text = text.replace(filler, _FILLERS[filler])
    return text.strip()


def in_one_line(text: str) -> str:
    """Drop line ends and indentation. Taking every word apart would be four times as slow."""
    lines = map(str.strip, text.split("\n", _MAX_LINES))
    return " ".join(" ".join(filter(None, lines)).split(None, _FIRST_WORDS))


def _squeezed(text: str) -> str:
    """Leave one space between words."""
    return " ".join(filter(None, [" ".join(chunk.split()) for chunk in _chunks(text)]))


def _chunks(text: str) -> Iterator[str]:
    """Cut a huge text up, since a list of its words would take many times its memory."""
    for start in range(0, len(text), _CHUNK_CHARACTERS):
        yield text[start : start + _CHUNK_CHARACTERS]


def excerpt(text: str, max_bytes: int) -> str:
    """Return all of a text, or else its opening, its ending, and other words from in between.

    They come in that order, so that a further cut takes only from the last.
    """
    room = int(max_bytes / _bytes_for_character(text[:max_bytes]))
    # Blank space may not take the opening's place.
    if len(text) > room and _is_mostly_blank(text[:room:_SAMPLE_STEP]):
        text = _squeezed(text)
    if len(text) <= room:
        return text
    start = _word_edge(text, int(room * _OPENING))
    end = _word_edge(text, len(text) - int(room * _ENDING))
    edges = f"{text[:start]} {text[end:].lstrip()}"
    between = _distinct_words(text[start:end], max(room - len(edges), 1))
    return f"{edges} {between}"[:room]


def _distinct_words(text: str, room: int) -> str:
    """Return about `room` characters of words from all over a text, each once."""
    for width in (int(room * _FIRST_SAMPLE) // _STRETCHES + 1, _MAX_STRETCH_CHARACTERS):
        words = list(dict.fromkeys(_stretches(text, width).split()))
        if (length := len(" ".join(words))) >= room * _FULL_ENOUGH:
            break
    return " ".join(words[:: round(length / room) or 1])


def _stretches(text: str, width: int) -> str:
    if (spare := len(text) - _STRETCHES * width) <= 0:
        return text
    stride = width + spare // (_STRETCHES - 1)
    starts = range(0, _STRETCHES * stride, stride)
    return " ".join([text[_word_edge(text, at) : _word_edge(text, at + width)] for at in starts])


def _is_mostly_blank(sample: str) -> bool:
    return 3 * len("".join(sample.split())) < 2 * len(sample)


def _word_edge(text: str, place: int) -> int:
    """Return the place of a space just before `place`, if there is one."""
    space = text.rfind(" ", max(place - 30, 0), place)
    return place if space < 0 else space


def _bytes_for_character(text: str) -> float:
    if text.isascii():
        return 1
    width = len(text.encode()) / len(text)
    # Scripts of three bytes are mostly cut into pairs, which takes seven for each character.
    return max(width, 5 * width - 8)
