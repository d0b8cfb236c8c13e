"""Regular expressions that most mail never needs.

The hook starts anew for each message, and compiling them all would take a twentieth of its time.
"""

import re
from typing import AnyStr, cast


class _Uncompiled:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def seldom(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, but not until the pattern is first used."""
    return cast(re.Pattern[AnyStr], _Uncompiled(source, flags))
