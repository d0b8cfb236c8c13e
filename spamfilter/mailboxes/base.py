"""What every kind of mailbox offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from itertools import islice
from threading import Event
from typing import NamedTuple, Self

from spamfilter.errors import MailboxError
from spamfilter.mailboxes.errors import NotMailError
from spamfilter.mailboxes.marks import Mark
from spamfilter.mailboxes.notifications import file_changes

MAX_NAMED_FAILURES = 20


class Mail(NamedTuple):
    """One stored message."""

    raw: bytes
    """Its bytes as stored, without the mailbox's framing."""
    source: str
    """Where it is: a PATH that opens this message alone."""
    key: str = ""
    """Names it within its mailbox, and outlasts a change of flags."""
    separator: bytes = b""
    """The `From ` line above it, if it had one."""
    flags: Collection[str] = ()
    """The flags and keywords for `append` to give it, by their IMAP names."""


class Listing(NamedTuple):
    """What can be said of a stored message without fetching it."""

    key: str
    marks: Mark


class Mailbox(ABC):
    """A folder of mail. Reading never changes it. Use it in a `with` block, in one thread."""

    account = ""
    """The address of the server account that holds it, if any."""
    writable = False
    """Mail can be moved in and out: `append` and `remove` are implemented."""
    marks_are_headers = False
    """Marks are read from the message's own headers, which its sender could have written."""

    def __init__(self, name: str) -> None:
        self.name = name
        """The PATH in absolute form, which opens it again from any directory."""
        self.skipped = 0
        """Messages passed over because they are marked as deleted."""
        self.failures: dict[str, str] = {}
        """For each key that the last `read` could not give, a sentence that says why."""
        self.not_mail: set[str] = set()
        """Those of the failures that are not worth another try."""

    @abstractmethod
    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        """Stream the messages in mailbox order: all of them, or those of `keys` still there."""

    def read_openings(
        self, keys: Collection[str], headers: Collection[str], body_bytes: int = 0
    ) -> Iterator[Mail]:
        """Like `read`, but a message may have only these headers and this much of its body."""
        return self.read(keys)

    @abstractmethod
    def listing(self) -> list[Listing]:
        """List the messages in order of arrival, as cheaply as the format allows."""

    def marks_by_key(self) -> dict[str, int]:
        """Return what `listing` does, in any order, which for a large Maildir is much quicker."""
        return {key: int(marks) for key, marks in self.listing()}

    def by_arrival(self, keys: Iterable[str]) -> list[str]:
        """Put in order some keys that are given as `marks_by_key` had them."""
        return list(keys)

    def version(self) -> str | None:
        """Return a token that changes whenever the listing does, or None if none can be had."""
        return None

    @property
    def is_single(self) -> bool:
        """The PATH names one message, rather than a folder of them."""
        return False

    @property
    def downloaded(self) -> int:
        """The bytes that this process has received from the account, for any of its folders."""
        return 0

    def source(self, key: str) -> str:
        """Say where a message is without fetching it: its own source if we can, else our name."""
        return self.name

    def download_sizes(self, keys: Collection[str]) -> dict[str, int]:
        """Say how many bytes reading each message would download. Local mail is left out."""
        return {}

    def reach(self) -> None:  # noqa: B027 (most mailboxes have no server)
        """Make sure that its server answers, logging in if need be."""

    def call_off(self) -> None:  # noqa: B027
        """Make each wait on its server raise CalledOffError. Any thread may call this."""

    def changes(self, stop: Event, seconds: float) -> Generator[bool, None, None]:
        """Yield True whenever the mailbox may have changed, and False after `seconds` of quiet.

        The first True comes as soon as no change can be missed. The end comes when `stop` is set.
        """
        return file_changes([self.name], stop, seconds)

    def remarks(self) -> list[str]:
        """Tell the user what reading has passed over."""
        remarks = list(islice(self.failures.values(), MAX_NAMED_FAILURES))
        if unnamed := len(self.failures) - len(remarks):
            remarks.append(f"{self.name}: {unnamed:,} more could not be read.")
        if self.skipped:
            remarks.append(f"{self.name}: skipped {self.skipped:,} marked as deleted.")
        return remarks

    def flags(self, keys: Collection[str]) -> Mapping[str, Collection[str]]:
        """Return the flags and keywords that are kept outside these messages, by IMAP's names."""
        return {}

    def mark(self, keys: Collection[str], mark: Mark) -> None:  # noqa: B027 (most have no keywords)
        """Set the keyword for JUNK, NOT_JUNK or UNSURE, if this mailbox has keywords."""

    def unmark(self, keys: Collection[str], mark: Mark) -> None:  # noqa: B027
        """Clear a keyword, in all its spellings."""

    def append(self, mails: Iterable[Mail]) -> None:
        """Add messages, creating the mailbox if need be. They are durable when this returns."""
        raise self.read_only()

    def remove(self, keys: Collection[str]) -> None:
        """Delete those of `keys` that are still there, and nothing else."""
        raise self.read_only()

    def move(self, keys: Collection[str], destination: "Mailbox") -> dict[str, str]:
        """Move messages to a mailbox of any kind. None leaves before it is durable there.

        Return the new key for each old one, where that is known without reading the destination.
        """
        copied: list[str] = []
        flags = self.flags(keys)

        def copies() -> Iterator[Mail]:
            for mail in self.read(keys):
                copied.append(mail.key)
                yield mail._replace(flags=flags.get(copied[-1], ()))

        destination.append(copies())
        self.remove(copied)
        return {}

    def recover(self) -> None:  # noqa: B027 (most mailboxes change atomically)
        """Finish a change that a crash cut short."""

    def read_only(self) -> MailboxError:
        return MailboxError(
            f"Cannot move mail into or out of {self.name}: "
            "it is not a whole uncompressed mbox, a Maildir or an IMAP folder."
        )

    def _note_failure(self, key: str, error: MailboxError) -> None:
        self.failures[key] = str(error)
        if isinstance(error, NotMailError):
            self.not_mail.add(key)

    def _clear_failures(self) -> None:
        self.failures.clear()
        self.not_mail.clear()

    def close(self) -> None:  # noqa: B027 (most mailboxes hold nothing open)
        """Release any connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
