"""Bring text in any script to one spelling, with spaces between its words."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from spamfilter.errors import ConfigError
from spamfilter.features.lookalikes import SCRIPTS, unmasked
from spamfilter.system.patterns import seldom

# Normalising is slow, and quadratic in a run of accents, so it sees only short runs of non-ASCII.
# Decomposed form lets a run be folded without the ASCII letter before it.
_FOREIGN_RUN = seldom(r"([^\x00-\x7f][^\x00-\x7f]{0,199})")
# Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = seldom(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff"
    "\U00020000-\U0003ffff]+)"
)
_HANGUL = seldom("[\u1100-\u11ff]+")
_LATIN_VARIANT = seldom("LATIN (?:LETTER SMALL CAPITAL|SMALL LETTER SCRIPT) ([A-Z])")
_INVISIBLE_MARKS = frozenset([0x34F, 0x115F, 0x1160, *range(0xFE00, 0xFE10)])


def fold(text: str) -> str:
    """Fold everything but ASCII, which the tokenizer folds for a whole batch at once."""
    if text.isascii():
        return text
    pieces = _FOREIGN_RUN.split(text)
    if SCRIPTS.search("".join(pieces[1::2])) and (latin := unmasked(text)) is not text:
        pieces = _FOREIGN_RUN.split(latin)
    pieces[1::2] = map(_fold_run, pieces[1::2])
    # Turkish capitals do not fold to their own small letters, so all four forms of "i" are one.
    return "".join(pieces).replace("I\u0307", "i").replace("i\u0307", "i").replace("\u0131", "i")


@lru_cache(maxsize=16384)
def _fold_run(run: str) -> str:
    run = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", run).casefold())
    run = "".join(map(_fold_character, run))
    if max(run, default="") < "\u0e00":
        return run
    # A Korean syllable is up to nine bytes in letters, and a word's hash takes only sixteen.
    run = _HANGUL.sub(lambda letters: unicodedata.normalize("NFC", letters[0]), run)
    pieces = _UNSPACED.split(run)
    pieces[1::2] = map(_character_pairs, pieces[1::2])
    return " ".join(pieces)


@lru_cache(maxsize=16384)
def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or ord(character) in _INVISIBLE_MARKS:
        return ""
    if latin := _LATIN_VARIANT.fullmatch(unicodedata.name(character, "")):
        return latin[1].lower()
    if category[0] in "LMN" or character.isascii():
        return character
    if character == "\u2019":
        return "'"
    # A currency sign or an emoji is a word by itself.
    return f" {character} " if category in ("Sc", "So") and character != "\ufffd" else " "


def _character_pairs(run: str) -> str:
    run = unicodedata.normalize("NFC", run)
    return " ".join(map(str.__add__, run, run[1:])) or run


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """Return a function that cuts each word of a text down to its Snowball stem."""
    from nltk.stem.snowball import SnowballStemmer

    if language not in SnowballStemmer.languages:
        known = ", ".join(SnowballStemmer.languages)
        raise ConfigError(f"There is no stemmer for {language!r}. The languages are {known}.")
    stem = lru_cache(maxsize=100_000)(SnowballStemmer(language).stem)
    words = re.compile(r"[^\W\d_]{1,40}")
    return lambda text: fold(
        words.sub(lambda word: stem(word[0]), unicodedata.normalize("NFC", fold(text)))
    )
