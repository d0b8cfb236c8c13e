"""A correspondent whose mail is learned as spam is allowed no longer, until that is taken back."""

from collections.abc import Iterable, Iterator

from spamfilter.engine.senders.addresses import read_senders
from spamfilter.engine.senders.correspondents import changing_correspondents, load_correspondents
from spamfilter.engine.senders.proof import prove
from spamfilter.message.claims import keep_from, keep_reports
from spamfilter.message.headers import plain_lines, split_headers
from spamfilter.message.identity import identity
from spamfilter.message.stamp import header_span
from spamfilter.results import Change, Lesson


def read_headers(raw: bytes) -> tuple[list[bytes], list[bytes]]:
    return split_headers(plain_lines(raw[: header_span(raw)[1]]))[:2]


class Junking:
    """Follows one change to the model."""

    def __init__(self, home: str, trusted: Iterable[str]) -> None:
        self._home, self._trusted = home, trusted
        correspondents = load_correspondents(home)
        self._known = correspondents.addresses | correspondents.withdrawn
        self._causes = {each.why for each in correspondents.exclusions}
        self._senders: dict[bytes, str] = {}

    def culprit(self, raw: bytes) -> str | None:
        """Return the correspondent who sent a message. A known forgery is not their doing."""
        names, values = read_headers(raw)
        written = [value for name, value in zip(names, values, strict=True) if name == b"from"]
        sender = read_senders(keep_from(written))[1]
        if not sender or sender not in self._known:
            return None
        is_forged = prove(sender, keep_reports(names, values), self._trusted) == "fail"
        return None if is_forged else sender

    def watch(self, lessons: Iterable[Lesson]) -> Iterator[Lesson]:
        """Pass lessons on, and note who sent the spam."""
        for lesson in lessons:
            if self._known and lesson.label == "spam" and (sender := self.culprit(lesson.raw)):
                self._senders[identity(lesson.raw)] = sender
            yield lesson

    def settle(self, changes: Iterable[Change]) -> None:
        """Act on what was learned, relabelled or forgotten."""
        junked, pardoned = [], []
        for message, before, after in changes if self._known else ():
            if not after or after.label == "ham":
                pardoned += [message] if message.hex() in self._causes else []
            elif message in self._senders and (not before or before[:2] != after[:2]):
                junked.append(message)
        if junked or pardoned:
            with changing_correspondents(self._home) as correspondents:
                correspondents.pardon(pardoned)
                for message in junked:
                    correspondents.remove(self._senders[message], message)
