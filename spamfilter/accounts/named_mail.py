"""The mail that a person names to `train` or `forget`, as lessons."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from spamfilter.accounts.history.lessons import LessonLog
from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mailbox, open_mailbox
from spamfilter.message.wrappers import forwarded
from spamfilter.results import Label, Lesson, Taught


class NamedMail:
    """Opens every PATH at once, so that a typo fails before any work. Close it afterwards.

    `attached` says whether to take the messages attached to each one in its place. Unless it is
    given, they are not taken, and a spam folder that is mostly forwards is refused.
    """

    def __init__(
        self,
        paths: Sequence[tuple[str, Label]],
        home: str,
        config: Config,
        attached: bool | None,
        notify: Callable[[str], None],
    ) -> None:
        self._attached = attached
        self._notify = notify
        self.sources: list[str] = []
        """Where each lesson so far came from."""
        self.log = LessonLog()
        with ExitStack() as opening:
            self._mailboxes = [
                (
                    opening.enter_context(open_mailbox(path, home, config, as_ham=label == "ham")),
                    label,
                )
                for path, label in paths
            ]
            self.close = opening.pop_all().close

    def lessons(self, firm: bool) -> Iterator[Lesson]:
        """A message that is named by itself is a person's word. One in a folder only lay there."""
        for mailbox, label in self._mailboxes:
            is_firm = firm or mailbox.is_single
            yield from (Lesson(raw, label, is_firm) for raw in self._messages(mailbox, label))
            for remark in mailbox.remarks():
                self._notify(remark)

    def doubted(self, taught: Taught) -> list[str]:
        """Return the sources of the lessons that have come to be doubted."""
        doubted = {change.identity for change in taught.changes if change.is_newly_doubted}
        named = zip(taught.identities, self.sources, strict=True)
        return list(
            {identity: source for identity, source in named if identity in doubted}.values()
        )

    def _messages(self, mailbox: Mailbox, label: Label) -> Iterator[bytes]:
        is_checked = self._attached or (self._attached is None and label == "spam")
        why = "named" if mailbox.is_single else "mailbox"
        count = forwards = 0
        for mail in mailbox.read():
            inner = forwarded(mail.raw) if is_checked else []
            count, forwards = count + 1, forwards + bool(inner)
            for raw in inner if self._attached else [mail.raw]:
                self.log.note(mailbox.name, why, mail, raw)
                self.sources.append(mail.source)
                yield raw
        if self._attached and forwards < count:
            self._notify(f"{mailbox.name}: passed over {count - forwards:,} with no mail attached.")
        elif self._attached is None and 2 * forwards > count:
            name = "Standard input" if mailbox.name == "-" else mailbox.name
            raise MailboxError(
                f"{name} holds mostly forwards ({forwards:,} of {count:,}), which would teach that "
                "whoever forwarded them sends spam. Nothing was learned. Add --attached to learn "
                "the attached messages, or --no-attached to learn the forwards themselves."
            )
