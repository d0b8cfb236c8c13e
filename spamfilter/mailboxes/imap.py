"""A folder on an IMAP server. A key is `UIDVALIDITY:UID`, so renumbering changes every key."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from imapclient import IMAPClient

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.imap_address import parse_address
from spamfilter.mailboxes.imap_session import Session

Answer = TypeVar("Answer")

# RFC 7162 asks for command lines under 8,192 bytes. A dropped connection costs one batch.
BATCH_MESSAGES = 500
BATCH_BYTES = 8 * 2**20


class ImapFolder(NamedTuple):
    """A folder as the server lists it."""

    url: str
    levels: list[str]
    """Its name, split at the server's delimiter."""
    special_uses: set[str]
    """In lower case, such as `\\junk` (RFC 6154)."""


class ImapMailbox(Mailbox):
    """Connects when first used. The folder need not exist until it is read."""

    writable = True

    def __init__(self, path: str, config: Config) -> None:
        self._account, self._folder = parse_address(path)
        self.name = self._account.url(self._folder)
        self._session = Session.join(self._account, config)

    def close(self) -> None:
        self._session.leave()

    def account_folders(self) -> list[ImapFolder]:
        """List every folder of this account that can hold mail."""
        folders = []
        for flags, delimiter, name in self._session.run(IMAPClient.list_folders):
            uses = {flag.decode("latin-1").lower() for flag in flags}
            if not uses & {r"\noselect", r"\nonexistent"}:
                levels = name.split(delimiter.decode("latin-1")) if delimiter else [name]
                folders.append(ImapFolder(self._account.url(name), levels, uses))
        return folders

    def describe(self) -> ImapFolder:
        folders = self.account_folders()
        for folder in folders:
            if folder.url == self.name:
                return folder
        known = "".join(f"\n  {folder.url}" for folder in folders)
        raise MailboxError(f"There is no folder {self.name}. The account has:{known}")

    def listing(self) -> list[Listing]:
        def search(client: IMAPClient) -> list[Listing]:
            validity = self._session.select(client, self._folder)
            client.noop()  # Lets the server tell us of changes since the folder was selected.
            uids = sorted(client.search("UNDELETED"))
            seen = set(client.search(["OR", "SEEN", "ANSWERED"]))
            self.skipped = len(client.search("DELETED"))
            return [Listing(f"{validity}:{uid}", uid in seen) for uid in uids]

        return self._session.run(search)

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        if keys is None:
            keys = [listed.key for listed in self.listing()]
        for validity, uids in _batches(keys):
            sizes = self._in_folder(validity, partial(_fetch_sizes, uids=uids))
            for group in _within_batch_bytes(sizes):
                bodies = self._in_folder(validity, partial(_fetch_bodies, uids=group))
                for uid in group:
                    # Servers answer with nothing for a message that has just been expunged.
                    if (raw := bodies.get(uid)) or sizes[uid] == 0:
                        yield Mail(raw or b"", f"{self.name};UID={uid}", f"{validity}:{uid}")

    def append(self, mails: Iterable[Mail]) -> None:
        self._create()
        for mail in mails:
            self._session.run(partial(IMAPClient.append, folder=self._folder, msg=mail.raw))

    def remove(self, keys: Collection[str]) -> None:
        for validity, uids in _batches(keys):
            self._in_folder(validity, partial(_remove, uids=uids), writable=True)

    def move(self, keys: Collection[str], destination: Mailbox) -> None:
        if not isinstance(destination, ImapMailbox) or destination._account != self._account:
            super().move(keys, destination)
            return
        destination._create()
        for validity, uids in _batches(keys):
            step = partial(_move, uids=uids, destination=destination._folder)
            self._in_folder(validity, step, writable=True)

    def _create(self) -> None:
        def create(client: IMAPClient) -> None:
            if not any(self._account.url(name) == self.name for *_, name in client.list_folders()):
                client.create_folder(self._folder)
                client.subscribe_folder(self._folder)  # Or mail programs would not show it.

        self._session.run(create)

    def _in_folder(
        self, validity: int, step: Callable[[IMAPClient], Answer], *, writable: bool = False
    ) -> Answer:
        """Do a step on UIDs, unless they have come to mean other messages."""

        def checked(client: IMAPClient) -> Answer:
            if self._session.select(client, self._folder, writable=writable) != validity:
                raise MailboxError(f"The server has just renumbered {self.name}. Run this again.")
            return step(client)

        return self._session.run(checked)


def _batches(keys: Iterable[str]) -> Iterator[tuple[int, list[int]]]:
    by_validity: dict[int, list[int]] = {}
    for key in keys:
        validity, uid = map(int, key.split(":"))
        by_validity.setdefault(validity, []).append(uid)
    for validity, uids in by_validity.items():
        uids.sort()
        for start in range(0, len(uids), BATCH_MESSAGES):
            yield validity, uids[start : start + BATCH_MESSAGES]


def _within_batch_bytes(sizes: dict[int, int]) -> Iterator[list[int]]:
    group: list[int] = []
    total = 0
    for uid, size in sizes.items():
        if group and total + size > BATCH_BYTES:
            yield group
            group, total = [], 0
        group.append(uid)
        total += size
    if group:
        yield group


def _fetch_sizes(client: IMAPClient, uids: Sequence[int]) -> dict[int, int]:
    answers = client.fetch(uids, ["RFC822.SIZE"])
    return {uid: answers[uid].get(b"RFC822.SIZE") or 0 for uid in uids if uid in answers}


def _fetch_bodies(client: IMAPClient, uids: Sequence[int]) -> dict[int, bytes | None]:
    # PEEK leaves the message unread.
    return {uid: got.get(b"BODY[]") for uid, got in client.fetch(uids, ["BODY.PEEK[]"]).items()}


def _move(client: IMAPClient, uids: Sequence[int], destination: str) -> None:
    client.noop()  # Servers refuse a set with a message whose removal they have yet to report.
    if client.has_capability("MOVE"):
        client.move(uids, destination)
    else:
        client.copy(uids, destination)
        _remove(client, uids)


def _remove(client: IMAPClient, uids: Sequence[int]) -> None:
    client.delete_messages(uids, silent=True)
    # A plain EXPUNGE would also take whatever the user has marked and may yet want back.
    if client.has_capability("UIDPLUS"):
        client.uid_expunge(uids)
