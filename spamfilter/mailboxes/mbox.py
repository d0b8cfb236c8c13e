"""A live mbox, which other programs may be delivering to."""

import os
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, pairwise

from spamfilter.errors import MailboxError
from spamfilter.mailboxes import forms
from spamfilter.mailboxes.base import Mail
from spamfilter.mailboxes.durable import writing
from spamfilter.mailboxes.files import MailFile
from spamfilter.mailboxes.framing import frame
from spamfilter.mailboxes.journal import Journal, Span, journal_path
from spamfilter.mailboxes.locking import between_writes, locked
from spamfilter.mailboxes.state_headers import content_key, is_deleted
from spamfilter.system.disk import sync_folder


class Mbox(MailFile):
    """A key is a digest of the message, so it holds wherever in the file the message goes."""

    writable = True

    def __init__(self, path: str, home: str) -> None:
        super().__init__(path)
        self._home = home

    def read_all(self) -> Generator[Mail, None, None]:
        with forms.open_unnoticed(self.path) as file:
            # Reading no further than this, we never meet half a delivery, and hold up none.
            with between_writes(file.fileno(), self.path):
                whole = _mail_span(file.fileno())
                if os.path.exists(journal_path(self._home, self.path)):
                    raise MailboxError(
                        f"A move into or out of {self.path} was cut short. Run the same "
                        "`spamfilter run` or `filter --move-spam-to` again, which mends it."
                    )
            with forms.reading(self.path):
                yield from self.mail_in_mbox(whole.entries(), self.path)

    def append(self, mails: Iterable[Mail]) -> None:
        import tempfile

        # Gathered first, so that a slow source does not keep the mbox locked.
        with writing(tempfile.gettempdir()), tempfile.TemporaryFile() as gathered:
            gathered.writelines(frame(mail.separator, mail.raw) for mail in mails)
            gathered.flush()
            with self._changing(create=True) as (_, journal):
                journal.append(Span.rest(gathered.fileno()))
                sync_folder(os.path.dirname(os.path.realpath(self.path)))

    def remove(self, keys: Collection[str]) -> None:
        unwanted = set(keys)
        with self._changing() as (descriptor, journal):
            before = os.fstat(descriptor)
            whole = _mail_span(descriptor)
            cuts = []
            entries = chain(whole.entries(), [(whole.size, b"", b"")])
            for (start, separator, raw), (end, _, _) in pairwise(entries):
                if content_key(separator, raw) in unwanted and not is_deleted(raw):
                    cuts.append((whole.start + start, whole.start + end))
            if cuts:
                gaps = pairwise([*cuts, (whole.end, whole.end)])
                kept = [Span(descriptor, start, end) for (_, start), (end, _) in gaps]
                journal.shorten(cuts[0][0], kept)
            # Shells and mail readers compare these two times to announce new mail.
            with suppress(PermissionError):
                os.utime(descriptor, ns=(before.st_atime_ns, before.st_mtime_ns))

    def recover(self) -> None:
        # Taking the lock also clears one that a crash left, which deliveries are waiting on.
        if os.path.exists(self.path):
            with self._changing():
                pass

    @contextmanager
    def _changing(self, create: bool = False) -> Iterator[tuple[int, Journal]]:
        with writing(self.path), locked(self.path, create) as descriptor:
            journal = Journal(self._home, self.name, descriptor)
            journal.recover()
            yield descriptor, journal


def _mail_span(descriptor: int) -> Span:
    return Span.rest(descriptor, forms.padding(os.pread(descriptor, forms.HEAD_BYTES, 0)))
