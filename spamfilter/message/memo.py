"""Remember what was made of a text, in bounded memory however long the texts are."""

from collections.abc import Callable
from typing import AnyStr, TypeVar

_Value = TypeVar("_Value")
_MAX_TEXT_CHARACTERS = 50_000
# About what an entry takes beside its text.
_ENTRY_CHARACTERS = 400


class Memo(dict[AnyStr, _Value]):
    """`memo[text]` is `read(text)`. Mail repeats its headers, tags and styles."""

    def __init__(self, read: Callable[[AnyStr], _Value], max_characters: int = 1_000_000) -> None:
        self._max_characters = max_characters
        self._read: Callable[[AnyStr], _Value] = read
        self._characters = 0

    def __missing__(self, text: AnyStr) -> _Value:
        if len(text) > _MAX_TEXT_CHARACTERS:
            return self._read(text)
        self._characters += len(text) + _ENTRY_CHARACTERS
        if self._characters > self._max_characters:
            self.clear()
            self._characters = len(text)
        value = self[text] = self._read(text)
        return value
