"""A folder on an IMAP server. A key is `UIDVALIDITY:UID`, so renumbering changes every key."""

import hashlib
import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import Event
from typing import Any, TypeVar

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes.base import Listing, Mail, Mailbox
from spamfilter.mailboxes.errors import NotMailError, ServerUnavailableError
from spamfilter.mailboxes.forms import check_is_message, padding
from spamfilter.mailboxes.framing import MAX_MESSAGE_BYTES, too_large
from spamfilter.mailboxes.imap import commands
from spamfilter.mailboxes.imap.address import message_address, parse_address, split_message_address
from spamfilter.mailboxes.imap.fetching import Fetcher
from spamfilter.mailboxes.imap.listing import ImapFolder, list_folders, own_prefix, search_marks
from spamfilter.mailboxes.imap.session import Session
from spamfilter.mailboxes.imap.waiting import folder_changes
from spamfilter.mailboxes.marks import KEYWORDS, Mark
from spamfilter.mailboxes.single import OneMessage

Answer = TypeVar("Answer")

# RFC 7162 asks for command lines under 8,192 bytes.
BATCH_MESSAGES = 500
BATCH_BYTES = 8 * 2**20
# Yahoo and AOL show no more of a folder to a program that has not switched UIDONLY on.
WINDOW_MESSAGES = 10_000
# Neither \Deleted nor \Recent, and nothing that would break out of the command.
_FLAG_TO_COPY = re.compile(r"(?ai)\\(seen|answered|flagged|draft)|[\w$&'+./:;<=>?@!#|~^,-]+")


def open_imap(address: str, home: str, config: Config) -> Mailbox:
    """Open the address of a folder, or of one message."""
    folder_address, validity, uid = split_message_address(address)
    folder = ImapMailbox(folder_address, home, config)
    if uid is None:
        return folder
    with ExitStack() as opening:
        mail = opening.enter_context(folder).read_named(validity, uid)
        opening.pop_all()
    return OneMessage(mail.source, mail, within=folder)


class ImapMailbox(Mailbox):
    """Connects when first used. The folder need not exist until it is read."""

    writable = True

    def __init__(self, path: str, home: str, config: Config) -> None:
        self._account, self._folder = parse_address(path)
        super().__init__(self._account.url(self._folder))
        self.account = self._account.url()
        self._session = Session.join(self._account, home, config)
        self._sizes: dict[str, int] = {}
        """From `download_sizes`, so that `read` need not ask again."""
        self._is_cut_off = False

    def close(self) -> None:
        self._session.leave()

    @property
    def downloaded(self) -> int:
        return self._session.downloaded

    def reach(self) -> None:
        self._session.run(IMAPClient.noop)

    def call_off(self) -> None:
        self._session.call_off()

    def account_folders(self) -> list[ImapFolder]:
        return self._session.run(partial(list_folders, account=self._account))

    def top_folder(self, name: str) -> str:
        """Return the address that a folder of this name has at the top of the account."""
        return self._account.url(self._session.run(own_prefix) + name)

    def describe(self) -> ImapFolder:
        folders = self.account_folders()
        for folder in folders:
            if folder.url == self.name:
                return folder
        known = "".join(f"\n  {folder.url}" for folder in folders)
        raise MailboxError(f"There is no folder {self.name}. The account has:{known}")

    def listing(self) -> list[Listing]:
        def search(client: IMAPClient) -> list[Listing]:
            validity = self._look(client)
            # Searched first, so that no message is listed that came too late for its marks.
            # All start as seen, and each search flips its mark: that for SEEN finds the unseen.
            bits = dict.fromkeys(commands.search(client, "UNDELETED"), Mark.SEEN.value)
            for mark, uids in search_marks(client).items():
                for uid in bits.keys() & uids:
                    bits[uid] ^= mark.value
            self.skipped = len(commands.search(client, "DELETED"))
            is_full = len(bits) + self.skipped == WINDOW_MESSAGES
            self._is_cut_off = is_full and client.has_capability("UIDONLY")
            marks = {value: Mark(value) for value in set(bits.values())}
            return [Listing(f"{validity}:{uid}", marks[value]) for uid, value in bits.items()]

        return self._session.run(search)

    def version(self) -> str:
        def state(client: IMAPClient) -> object:
            self._session.deselect(client)
            commands.discard_news(client)
            figures = ["UIDVALIDITY", "UIDNEXT", "MESSAGES", "UNSEEN"]
            if client.has_capability("CONDSTORE"):
                figures.append("HIGHESTMODSEQ")  # Rises with every change of flags (RFC 7162).
            try:
                status = client.folder_status(self._folder, figures)
            except IMAPClientAbortError:
                raise
            except IMAPClientError:
                status = {}  # Opening the folder will name the fault, if there is one.
            if status.get(b"HIGHESTMODSEQ"):
                return sorted(status.items())
            validity = self._look(client)
            # The figures show mail that has come or gone, but not a change of its marks.
            present = (
                sorted(status.items()) if b"UIDNEXT" in status else commands.search(client, "ALL")
            )
            marked = list(search_marks(client).values())
            return validity, present, marked, commands.search(client, "DELETED")

        return hashlib.sha256(repr(self._session.run(state)).encode()).hexdigest()[:32]

    def changes(self, stop: Event, seconds: float) -> Generator[bool, None, None]:
        return folder_changes(self._session.another(), self._folder, stop, seconds)

    def remarks(self) -> list[str]:
        window = f"{self.name}: the server shows only the newest {WINDOW_MESSAGES:,} messages."
        return super().remarks() + ([window] if self._is_cut_off else [])

    def source(self, key: str) -> str:
        return message_address(self.name, *map(int, key.split(":")))

    def download_sizes(self, keys: Collection[str]) -> dict[str, int]:
        self._sizes = self._fetch_by_key(keys, "RFC822.SIZE")
        return dict(self._sizes)

    def flags(self, keys: Collection[str]) -> dict[str, list[str]]:
        found = self._fetch_by_key(keys, "FLAGS")
        return {key: list(map(commands.flag_name, flags)) for key, flags in found.items()}

    def read(self, keys: Collection[str] | None = None) -> Iterator[Mail]:
        self._clear_failures()
        if keys is None:
            keys = [listed.key for listed in self.listing()]
        # PEEK leaves the message unread.
        sizes, bodies = self._fetcher("RFC822.SIZE"), self._fetcher("BODY.PEEK[]")
        for validity, uids in _batches(keys):
            for group in _within_batch_bytes(self._readable_sizes(sizes, validity, uids)):
                for uid, raw in bodies.fetch(validity, group).items():
                    try:
                        check_is_message(raw[padding(raw) :])
                    except NotMailError as error:
                        self._fail(validity, uid, error)
                    else:
                        yield Mail(raw, self.source(key := f"{validity}:{uid}"), key)

    def read_openings(
        self, keys: Collection[str], headers: Collection[str], body_bytes: int = 0
    ) -> Iterator[Mail]:
        self._clear_failures()
        item = f"BODY.PEEK[HEADER.FIELDS ({' '.join(headers).upper()})]"
        item += f" BODY.PEEK[TEXT]<0.{body_bytes}>" if body_bytes else ""
        for key, raw in self._fetch_by_key(keys, item).items():
            yield Mail(raw, self.source(key), key)

    def read_named(self, validity: int | None, uid: int) -> Mail:
        """Read the message of an address, in which the UIDVALIDITY may be left out."""
        current = self._session.run(self._look)
        if validity not in (None, current):
            raise MailboxError(
                f"{message_address(self.name, validity or 0, uid)} is stale: the server has "
                "renumbered the folder. Run `spamfilter classify` for the message's present name."
            )
        for mail in self.read([f"{current}:{uid}"] if 0 < uid < 2**32 else []):
            return mail
        gone = f"{self.name} has no message with UID {uid}: it was moved or deleted."
        raise MailboxError(next(iter(self.failures.values()), gone))

    def mark(self, keys: Collection[str], mark: Mark) -> None:
        self._store(keys, IMAPClient.add_flags, KEYWORDS[mark][:1])

    def unmark(self, keys: Collection[str], mark: Mark) -> None:
        self._store(keys, IMAPClient.remove_flags, KEYWORDS[mark])

    def append(self, mails: Iterable[Mail]) -> None:
        def add(client: IMAPClient, mail: Mail) -> None:
            flags = [flag for flag in mail.flags if _FLAG_TO_COPY.fullmatch(flag)]
            lasting = flags and self._lasting(client, flags)
            client.noop()  # A connection that has already dropped can still be made again.
            with _never_repeated():
                client.append(self._folder, mail.raw, lasting)

        self._create()
        for mail in mails:
            self._session.run(partial(add, mail=mail))

    def remove(self, keys: Collection[str]) -> None:
        for validity, uids in _batches(keys):
            self._change(validity, partial(_remove, uids=uids))

    def move(self, keys: Collection[str], destination: Mailbox) -> dict[str, str]:
        if not isinstance(destination, ImapMailbox) or destination._account != self._account:
            return super().move(keys, destination)
        destination._create()
        moved = {}
        for validity, uids in _batches(keys):
            step = partial(_move, uids=uids, destination=destination._folder)
            for uid, new_validity, new_uid in self._change(validity, step):
                moved[f"{validity}:{uid}"] = f"{new_validity}:{new_uid}"
        return moved

    def _look(self, client: IMAPClient) -> int:
        """Within a step, bring the folder into view as it is now, and return its UIDVALIDITY."""
        validity = self._session.select(client, self._folder).validity
        client.noop()  # Lets the server tell us of changes since the folder was selected.
        return validity

    def _lasting(self, client: IMAPClient, flags: Iterable[str]) -> list[str]:
        """Within a step, choose those of these flags that the folder can keep."""
        lasting = self._session.select(client, self._folder, writable=True).lasting_flags
        return [
            flag
            for flag in flags
            if flag.lower() in lasting or (r"\*" in lasting and flag[0] != "\\")
        ]

    def _store(
        self, keys: Collection[str], change: Callable[..., object], keywords: Sequence[str]
    ) -> None:
        def store(client: IMAPClient, uids: Sequence[int]) -> None:
            if lasting := self._lasting(client, keywords):
                client.noop()
                change(client, uids, lasting, silent=True)

        for validity, uids in _batches(keys):
            self._change(validity, partial(store, uids=uids))

    def _readable_sizes(self, fetcher: Fetcher, validity: int, uids: list[int]) -> dict[int, int]:
        known = {
            uid: self._sizes[key] for uid in uids if (key := f"{validity}:{uid}") in self._sizes
        }
        sizes = known | fetcher.fetch(validity, [uid for uid in uids if uid not in known])
        for uid in [uid for uid, size in sizes.items() if size > MAX_MESSAGE_BYTES]:
            self._fail(validity, uid, too_large("it", MAX_MESSAGE_BYTES))
            del sizes[uid]
        return dict(sorted(sizes.items()))

    def _fetch_by_key(self, keys: Collection[str], item: str) -> dict[str, Any]:
        fetcher = self._fetcher(item)
        return {
            f"{validity}:{uid}": value
            for validity, uids in _batches(keys)
            for uid, value in fetcher.fetch(validity, uids).items()
        }

    def _fetcher(self, item: str) -> Fetcher:
        return Fetcher(self._session, self._folder, item, self._fail)

    def _fail(self, validity: int, uid: int, cause: str | NotMailError) -> None:
        kind = NotMailError if isinstance(cause, NotMailError) else MailboxError
        key = f"{validity}:{uid}"
        self._note_failure(key, kind(f"Cannot read {self.source(key)}: {cause}."))

    def _create(self) -> None:
        def create(client: IMAPClient) -> None:
            if not any(self._account.url(name) == self.name for *_, name in client.list_folders()):
                client.create_folder(self._folder)
                client.subscribe_folder(self._folder)  # Or mail programs would not show it.

        self._session.run(create)

    def _change(self, validity: int, step: Callable[[IMAPClient], Answer]) -> Answer:
        return self._session.run_in(self._folder, validity, step, writable=True)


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


@contextmanager
def _never_repeated() -> Iterator[None]:
    """The server may have added the mail before the connection dropped, so fail the step."""
    try:
        yield
    except (IMAPClientAbortError, OSError) as error:
        raise ServerUnavailableError(
            f"The connection dropped during a move ({error}). No mail was lost: run this again."
        ) from error


def _move(client: IMAPClient, uids: Sequence[int], destination: str) -> list[tuple[int, int, int]]:
    client.noop()  # Servers refuse a set with a message whose removal they have yet to report.
    commands.discard_news(client)
    if client.has_capability("MOVE"):
        client.move(uids, destination)
    else:
        with _never_repeated():
            client.copy(uids, destination)
            _remove(client, uids)
    return list(commands.copies_made(client))


def _remove(client: IMAPClient, uids: Sequence[int]) -> None:
    client.delete_messages(uids, silent=True)
    # A plain EXPUNGE would also take whatever the user has marked and may yet want back.
    if client.has_capability("UIDPLUS"):
        client.uid_expunge(uids)
