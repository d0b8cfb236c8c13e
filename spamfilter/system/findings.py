"""One line of a check-up."""

from typing import NamedTuple


class Finding(NamedTuple):
    topic: str
    text: str
    fix: str | None = None
    """What to do; None when all is well."""
