"""Look through the followed folders, reading only what is new to them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from spamfilter.accounts.rules import stamped_verdict
from spamfilter.accounts.state import Arrival, Folder, State
from spamfilter.config import Config
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.mailboxes import open_mailbox
from spamfilter.mailboxes.base import Mail, Mailbox
from spamfilter.message.identity import identity

# New mail is held until all folders have been seen. Past this much, it is read a second time.
MAX_HELD_BYTES = 256 * 2**20


class Survey:
    """One run's view of the folders. A folder that fails is noted, and the others go on."""

    def __init__(self, state: State, home: str, config: Config, stack: ExitStack) -> None:
        self.problems: dict[Folder, str] = {}
        self.sizes: dict[Folder, int] = {}
        self._state, self._home, self._config, self._stack = state, home, config, stack
        self._mailboxes: dict[Folder, Mailbox] = {}
        self._held: dict[Folder, dict[str, bytes]] = {}
        self._held_bytes = 0

    def scan(self, folder: Folder) -> Iterator[Mail]:
        """Bring the state up to date with a folder, yielding each message that had to be read."""
        with self._noting_failure(folder):
            as_ham = folder.label == "ham"
            mailbox = open_mailbox(folder.name, self._home, self._config, as_ham=as_ham)
            self._mailboxes[folder] = self._stack.enter_context(mailbox)
            version = mailbox.version()
            known = self._state.keys(folder)
            is_unchanged = version is not None and version == folder.version
            listed = known if is_unchanged else dict(mailbox.listing())
            self.sizes[folder] = len(listed)
            if listed != known:
                self._state.remove_keys(folder, known.keys() - listed.keys())
                self._state.note_seen(folder, listed.items() - known.items())
                new = {key: seen for key, seen in listed.items() if key not in known}
                yield from self._read_new(folder, new)
            self._state.note_version(folder, version)

    def fetch(self, folder: Folder, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the key and bytes of those of these messages that are still there."""
        wanted = set(keys)
        held = self._held.pop(folder, {})
        yield from ((key, raw) for key, raw in held.items() if key in wanted)
        if rest := wanted - held.keys():
            with self._noting_failure(folder):
                yield from ((mail.key, mail.raw) for mail in self._mailboxes[folder].read(rest))

    def _read_new(self, folder: Folder, seen: dict[str, bool]) -> Iterator[Mail]:
        held = self._held[folder] = {}
        for mail in self._mailboxes[folder].read(seen.keys()) if seen else ():
            key, raw = mail.key, mail.raw
            self._state.add_key(
                folder, Arrival(key, identity(raw), seen[key], stamped_verdict(raw))
            )
            self._held_bytes += len(raw)
            if self._held_bytes <= MAX_HELD_BYTES:
                held[key] = raw
            yield mail

    @contextmanager
    def _noting_failure(self, folder: Folder) -> Iterator[None]:
        try:
            yield
        except (MailboxError, ConfigError, OSError) as error:
            self.problems[folder] = str(error)
