"""Tables for `bytes.translate` that say which bytes make words, and how each is spelled."""

_LETTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_" + bytes(range(0x80, 0x100))
_PUNCTUATION = b"!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~"
LAST_MARK = len(_PUNCTUATION)


def _alphabet(letters: bytes, marks: bytes = b"") -> bytes:
    """Map letters to lower case, marks to the numbers from 1 to 31, and all else to zero."""
    return bytes(
        byte if byte in letters else marks.find(byte) + 1 for byte in bytes(range(256)).lower()
    )


# In prose, a run of punctuation is a word of its own.
PROSE = _alphabet(_LETTERS, _PUNCTUATION)
NAMES = _alphabet(_LETTERS)
HOSTS = _alphabet(_LETTERS + b".-")
# "Ann <ann7@x.org>" has the shape "Aaa <aaa0@a.aaa>".
SHAPES = b" " * 33 + bytes(range(33, 128)) + b"x" * 128
SHAPES = SHAPES.translate(
    bytes.maketrans(_LETTERS[:36] + _LETTERS[:26].upper(), b"a" * 26 + b"0" * 10 + b"A" * 26)
)
