"""What every kind of mailbox offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import NamedTuple, Self


class Mail(NamedTuple):
    """One stored message."""

    raw: bytes
    """Its bytes as stored, without the mailbox's framing."""
    source: str
    """Where it is, for people: a path, with `:N` for the Nth message of an mbox."""
    key: str = ""
    """Names it within its mailbox, and outlasts a change of flags."""
    separator: bytes = b""
    """The `From ` line above it, if it had one."""


class Listing(NamedTuple):
    """What can be said of a stored message without fetching it."""

    key: str
    seen: bool
    """The user has read or answered it."""


class Mailbox(ABC):
    """A folder of mail. Reading never changes it. Use it in a `with` block."""

    name: str
    """The PATH in absolute form, which opens it again from any directory."""
    skipped: int = 0
    """Messages passed over so far because they are marked as deleted."""

    @abstractmethod
    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        """Stream the messages in mailbox order: all of them, or those of `keys` still there."""

    @abstractmethod
    def listing(self) -> list[Listing]:
        """List the messages as cheaply as the format allows."""

    def close(self) -> None:  # noqa: B027 (most mailboxes hold nothing open)
        """Release any connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
