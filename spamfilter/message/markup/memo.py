"""Remember what was made of a text, in bounded memory however long the texts are."""

from collections.abc import Callable
from typing import TypeVar

_Value = TypeVar("_Value")
_MAX_CHARACTERS = 1_000_000
_MAX_TEXT_CHARACTERS = 50_000
# About what an entry takes beside its text.
_ENTRY_CHARACTERS = 400


class Memo(dict[str, _Value]):
    """`memo[text]` is `read(text)`. Mail repeats its tags and styles, and so does a sender."""

    def __init__(self, read: Callable[[str], _Value]) -> None:
        self._read = read
        self._characters = 0

    def __missing__(self, text: str) -> _Value:
        if len(text) > _MAX_TEXT_CHARACTERS:
            return self._read(text)
        self._characters += len(text) + _ENTRY_CHARACTERS
        if self._characters > _MAX_CHARACTERS:
            self.clear()
            self._characters = len(text)
        value = self[text] = self._read(text)
        return value
