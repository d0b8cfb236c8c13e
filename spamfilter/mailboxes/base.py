"""What every kind of mailbox offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Self

from spamfilter.errors import MailboxError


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
    writable: bool = False
    """Mail can be moved in and out: `append` and `remove` are implemented."""

    @abstractmethod
    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        """Stream the messages in mailbox order: all of them, or those of `keys` still there."""

    @abstractmethod
    def listing(self) -> list[Listing]:
        """List the messages as cheaply as the format allows."""

    def version(self) -> str | None:
        """Return a token that changes whenever the mailbox does, or None if listing is as cheap."""
        return None

    def remarks(self) -> list[str]:
        """Tell the user what reading has passed over."""
        return [f"{self.name}: skipped {self.skipped:,} marked as deleted."] if self.skipped else []

    def append(self, mails: Iterable[Mail]) -> None:
        """Add messages, creating the mailbox if need be. They are durable when this returns."""
        raise self.read_only()

    def remove(self, keys: Collection[str]) -> None:
        """Delete those of `keys` that are still there, and nothing else."""
        raise self.read_only()

    def move(self, keys: Collection[str], destination: "Mailbox") -> None:
        """Move messages to a mailbox of any kind. None leaves before it is durable there."""
        copied: list[str] = []

        def copies() -> Iterator[Mail]:
            for mail in self.read(keys):
                copied.append(mail.key)
                yield mail

        destination.append(copies())
        self.remove(copied)

    def recover(self) -> None:  # noqa: B027 (most mailboxes change atomically)
        """Finish a change that a crash cut short."""

    def read_only(self) -> MailboxError:
        return MailboxError(
            f"Cannot move mail into or out of {self.name}: "
            "it is not a whole uncompressed mbox, a Maildir or an IMAP folder."
        )

    def close(self) -> None:  # noqa: B027 (most mailboxes hold nothing open)
        """Release any connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
