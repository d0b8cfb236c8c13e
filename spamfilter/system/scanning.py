"""Scan bytes with the processor's vector instructions, up to ten times as fast as Python does."""

from collections.abc import Callable

import stringzilla

find: Callable[..., int] = stringzilla.find
"""Like `bytes.find`, for bounds that are not negative."""

translate: Callable[[bytes, bytes], bytes] = stringzilla.translate
"""Like `bytes.translate`, with nothing to delete."""


def replace(data: bytes, old: bytes, new: bytes) -> bytes:
    """Like `bytes.replace`, for something that is seldom there."""
    return data if find(data, old) < 0 else data.replace(old, new)
