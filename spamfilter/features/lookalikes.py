"""Read letters of other scripts as the Latin ones that they stand in for."""

from spamfilter.system.patterns import seldom

# Cyrillic, Greek and Armenian letters that common fonts draw like the Latin letter.
_LOOKALIKES = {
    "a": "аАαΑ", "b": "ВЬΒ", "c": "сСϲϹ", "d": "ԁ", "e": "еЕΕ", "f": "Ϝ", "g": "Ԍց", "h": "һҺНΗհ",
    "i": "іІӀιΙ", "j": "јЈϳͿ", "k": "кКκΚ", "l": "ӏԼ", "m": "МΜϺ", "n": "Νո", "o": "оОοΟօՕ",
    "p": "рРρΡ", "q": "ԛԚզ", "s": "ѕЅՏ", "t": "ТΤ", "u": "υսՍ", "v": "ѵѴν", "w": "ԝԜѡա",
    "x": "хХχΧ", "y": "уУүҮγΥ", "z": "Ζ", "e\u0308": "ёЁ", "i\u0308": "їЇϊ", "o\u0301": "ό",
}  # fmt: skip
_TO_LATIN = {ord(letter): latin for latin, letters in _LOOKALIKES.items() for letter in letters}

SCRIPTS = seldom("[\u0370-\u058f]")
"""Any letter of those scripts."""
_UNSEEN = "\xad\u0300-\u036f\u200b-\u200f\u2060\ufeff"
_NEXT_TO_LATIN = seldom(
    f"{SCRIPTS.pattern}(?:(?<=[a-zA-Z].)|(?<=[a-zA-Z][{_UNSEEN}].)|[{_UNSEEN}]*+[a-zA-Z])"
)
_WORD = seldom(f"([a-zA-Z\xc0-\u024f\u0370-\u058f{_UNSEEN}]+)")


def unmasked(text: str) -> str:
    """Put Latin letters for the look-alikes in Latin words.

    A word with no Latin letter is left alone, unless look-alikes are all that the text has of its
    script, and other words hide them among Latin letters.
    """
    if not _NEXT_TO_LATIN.search(text):
        return text
    has_real_words = SCRIPTS.search(latin := text.translate(_TO_LATIN))
    if not has_real_words:
        return latin
    pieces = _WORD.split(text)
    pieces[1::2] = map(_unmasked_word, pieces[1::2])
    return "".join(pieces)


def _unmasked_word(word: str) -> str:
    if not _NEXT_TO_LATIN.search(word):
        return word
    latin = word.translate(_TO_LATIN)
    return word if SCRIPTS.search(latin) else latin
