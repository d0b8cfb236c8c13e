"""Give each message that a round meets its cause and its score."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from spamfilter.accounts.history.acts import Action, Entry
from spamfilter.accounts.history.naming import lasting_source, read_heading
from spamfilter.accounts.rounds import tracing
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import DAY_SECONDS, UNDECIDED, Copy
from spamfilter.accounts.rounds.kept import KEEP_DAYS
from spamfilter.accounts.rounds.rules import HAM_DAYS, JUNK_DAYS, may_move
from spamfilter.accounts.sorting import for_filing
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.engine.status import ENOUGH_MESSAGES
from spamfilter.mailboxes import Mail
from spamfilter.results import LABELS, Result


def model_mark(spam_filter: SpamFilter) -> str:
    """Return a short text that changes whenever scores or verdicts may have."""
    facts = spam_filter.model_id(), spam_filter.status(), spam_filter.lists_version()
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]


def entry_for(action: Action, copy: Copy, result: Result) -> Entry:
    """Say for the history what verdict a message got, and on what grounds."""
    why = result.ruling.match.list if result.ruling else result.reason or "score"
    return Entry(action, copy.identity or b"", result.verdict, why, result.probability)


class Judge(Step):
    """Judges by the model as it was when the round began."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        status = self._spam_filter.status()
        counts = dict(zip(LABELS, (status.ham, status.spam), strict=True))
        self._is_trained = all(counts.values())
        self.thin = {label for label in LABELS if counts[label] < ENOUGH_MESSAGES}
        """The labels of which the model has too little mail to judge well."""
        self.mark = model_mark(self._spam_filter)
        self.results: dict[Copy, tuple[str, Result]] = {}
        """The source and result of each copy that this round has scored."""
        self.on_both_sides: set[bytes | None] = set()
        """The identities of mail that lies in both a ham and a spam folder."""

    def meet(self, copies: Sequence[Copy]) -> None:
        """Trace and score those that are new, and score again those whose score still matters."""
        untraced = [copy for copy in copies if not copy.cause]
        unknown = self._trace(untraced) if untraced else []
        self.score(copy for copy in unknown if tracing.needs_score(copy))
        for copy in unknown:
            copy.cause = tracing.first_cause(copy, bool(self.thin))
            assert copy.folder
            if copy.marks and (copy.is_backlog or not self._fetcher.can_forge_marks(copy.folder)):
                tracing.note_marks(copy, 0)
        self._state.update(unknown, "cause")
        outdated = (copy for copy in copies if copy.scored_by != self.mark)
        self.score(filter(self._still_matters, outdated))
        self._state.commit()

    def score(self, copies: Iterable[Copy]) -> None:
        wanted = list(copies) if self._is_trained or self._spam_filter.blocks_anyone() else []
        if not wanted:
            return
        in_flight: deque[Copy] = deque()

        def mails() -> Iterator[Mail]:
            for copy, mail in self._fetcher.fetch_for_scoring(wanted):
                in_flight.append(copy)
                yield mail

        for mail, result in self._progress(for_filing(self._spam_filter, mails()), "Scoring"):
            self._note_result(in_flight.popleft(), mail, result)
        self._state.save(copy for copy in wanted if copy in self.results)

    def _note_result(self, copy: Copy, mail: Mail, result: Result) -> None:
        copy.overruled = result.overruled
        if not self._is_trained and not result.ruling:
            copy.verdict, copy.scored_by = None, self.mark
            self.results[copy] = mail.source, result
            return
        copy.was_blocked = copy.was_blocked or bool(result.ruling and result.verdict == "spam")
        if result.verdict != copy.verdict:
            is_new = not copy.verdict and not copy.is_backlog and not copy.label
            entry = entry_for("judged", copy, result)
            self._act.entries.append(
                entry._replace(filed_as=copy.stamp or result.verdict) if is_new else entry
            )
        self._act.sources[copy.identity or b""] = lasting_source(mail)
        self._act.headings[copy.identity or b""] = read_heading(mail.raw)
        copy.verdict, copy.score, copy.scored_by = result.verdict, result.score, self.mark
        if self._is_trained:
            called = {result.score_verdict, copy.stamp}
            copy.is_suspect = copy.is_suspect or not called <= {"ham", None}
        self.results[copy] = mail.source, result

    def _trace(self, untraced: Sequence[Copy]) -> list[Copy]:
        """Link copies to where they came from, and return those that are met for the first time."""
        related: defaultdict[bytes | None, list[Copy]] = defaultdict(list)
        for other in self._state.related():
            related[other.identity].append(other)
        unknown: list[Copy] = []
        superseded: list[Copy] = []
        for copy in untraced:
            if not (others := related.get(copy.identity)):
                unknown.append(copy)
            elif earlier := tracing.find_earlier(copy, others, self._state.now):
                tracing.inherit(copy, earlier, self._state.now)
                superseded += (
                    other
                    for other in others
                    if other.left_at and (other is earlier or other.account == copy.account)
                )
            elif tracing.is_on_both_sides(copy, others):
                self.on_both_sides.add(copy.identity)
            else:
                unknown.append(copy)
        self._state.save(copy for copy in untraced if copy.cause)
        self._state.remove(superseded)
        moved = (copy for copy in untraced if copy.cause)
        for copy, mail in self._fetcher.fetch(moved, download=False):
            self._act.sources[copy.identity or b""] = lasting_source(mail)
        self._report.on_both_sides = len(self.on_both_sides)
        return unknown

    def _still_matters(self, copy: Copy) -> bool:
        """Could a new score move this message, or make a label of it?"""
        if may_move(copy, self._state.now):
            return True
        if copy.label or copy.cause not in UNDECIDED:
            return False
        days = (self._state.now - copy.since) / DAY_SECONDS
        if copy.side == "spam":
            return not copy.verdict or JUNK_DAYS <= days <= JUNK_DAYS + KEEP_DAYS
        return not copy.verdict or (days >= HAM_DAYS and not copy.is_suspect)
