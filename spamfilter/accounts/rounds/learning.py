"""Teach the model what the rules make of the waiting mail.

Only a change is taught, so what `train`, `forget` or expiry did to a message stands until a person
acts on it again. The model learns before the state notes it, and learning twice changes nothing, so
a crash in between costs only a second reading.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from spamfilter.accounts.history.lessons import LessonLog
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import Copy, Folder
from spamfilter.accounts.rounds.judging import Judge
from spamfilter.accounts.rounds.report import Doubted
from spamfilter.accounts.rounds.rules import Rule, rule_for
from spamfilter.accounts.rounds.state import State
from spamfilter.engine.reading import read_or_give_up
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.features.fields import TOKENIZER_VERSION
from spamfilter.results import Label, Learned, Lesson


class _Task(NamedTuple):
    """A lesson whose mail has yet to be fetched."""

    label: Label
    is_firm: bool
    why: str


def note_model_changes(
    spam_filter: SpamFilter, state: State, folders: Sequence[Folder], mark: str
) -> None:
    """Note what has become of the model since the last round."""
    if state.note("model mark") not in ("", mark):
        # Someone has trained it, perhaps on mail in an inbox that we took for ham.
        for folder in folders:
            copies = state.settled(folder) if folder.place == "inbox" else []
            for copy, learned in zip(copies, _held(spam_filter, copies), strict=True):
                if learned and learned.label == "spam":
                    copy.label = "spam"
            state.save(copy for copy in copies if copy.label == "spam")
    if state.note("tokenizer") != str(TOKENIZER_VERSION):
        state.owe("refresh")
    if state.note("model id") != (spam_filter.model_id() or ""):
        state.owe("restore")
    state.set_note("tokenizer", str(TOKENIZER_VERSION))
    state.set_note("model id", spam_filter.model_id() or "")
    state.set_note("model mark", mark)


class Learner(Step):
    """In a dry run it only says what it would teach."""

    def __init__(self, context: Context, judge: Judge) -> None:
        super().__init__(context)
        self._judge = judge
        self._known = 0

    def learn(self, copies: Sequence[Copy]) -> None:
        copies = [c for c in copies if c.cause and c.identity not in self._judge.on_both_sides]
        tasks: dict[Copy, _Task] = {}
        done = []
        for copy, learned in zip(copies, _held(self._spam_filter, copies), strict=True):
            if task := self._task(copy, learned):
                tasks[copy] = task
            elif learned or copy.owed:
                _settle(copy, learned)
                done.append(copy)
            elif not copy.label:
                self._report.waiting += 1
        # One message can be in two accounts. What a person did in one of them decides.
        firm = {copy.identity for copy, task in tasks.items() if task.is_firm}
        tasks = {c: task for c, task in tasks.items() if task.is_firm or c.identity not in firm}
        done += self._carry_out(tasks) if tasks else []
        self._state.update(done, "label", "is_doubted", "owed", "is_backlog")
        self._state.commit()
        training = self._report.training
        self._report.training = training._replace(known=training.known + self._known)

    def note_doubts(self, folders: Sequence[Folder]) -> None:
        """A model that is weighed again may come to doubt mail that was settled long ago."""
        count = str(self._spam_filter.status().doubted)
        for folder in folders:
            if count != (self._state.note(note := f"doubted at {folder.id}") or "0"):
                copies = [copy for copy in self._state.settled(folder) if not copy.is_doubted]
                for copy, learned in zip(copies, _held(self._spam_filter, copies), strict=True):
                    copy.is_doubted = bool(learned and learned.standing == "doubted")
                doubted = [copy for copy in copies if copy.is_doubted]
                self._state.update(doubted, "is_doubted")
                self._name_doubted(doubted)
                self._state.set_note(note, count)

    def _name_doubted(self, copies: Iterable[Copy]) -> None:
        self._report.doubted += (
            Doubted(mail.source, copy.label, read_or_give_up(mail.raw).subject)
            for copy, mail in self._fetcher.fetch(copies, download=False)
            if copy.label
        )

    def _task(self, copy: Copy, learned: Learned | None) -> _Task | None:
        if not copy.label:
            rule = rule_for(copy, self._state.now, self._judge.thin)
            if label := rule.label(copy):
                if _is_news(rule, label, copy, learned):
                    return _Task(label, rule.is_firm, rule.name)
                if learned and learned.label == label:
                    self._known += 1
                else:
                    self._report.overruled += 1
        is_firm = copy.cause in ("moved", "answered")
        if learned and learned.is_stale:
            return _Task(learned.label, is_firm and learned.label == copy.side, "refreshed")
        if not learned and copy.label and copy.owed == "restore" and copy.cause != "undone":
            return _Task(copy.label, is_firm, "restored")
        return None

    def _carry_out(self, tasks: dict[Copy, _Task]) -> list[Copy]:
        """Teach those lessons whose mail can be had, and return their copies."""
        copies: list[Copy] = []
        log = LessonLog()

        def lessons() -> Iterator[Lesson]:
            # Going over old mail again can wait for a day with room in its budget.
            old = [copy for copy in tasks if copy.label]
            new = [copy for copy in tasks if not copy.label]
            for copy, mail in chain(self._fetcher.fetch(new), self._fetcher.fetch_in_budget(old)):
                copies.append(copy)
                log.note(copy.folder.name if copy.folder else "", tasks[copy].why, mail, mail.raw)
                yield Lesson(mail.raw, tasks[copy].label, tasks[copy].is_firm)

        if self._dry_run:
            copies = [copy for copy in tasks if copy.folder]
        else:
            taught = self._spam_filter.teach(self._progress(lessons(), "Learning"))
            self._report.training = taught.training
            log.add_to(self._act, taught.identities, taught.changes)
            self._state.set_note("model id", self._spam_filter.model_id() or "")
        for copy, learned in zip(copies, _held(self._spam_filter, copies), strict=True):
            task = tasks[copy]
            if task.why == "moved" and copy.verdict not in (None, task.label):
                self._report.overturned[copy.verdict or "unsure"] += 1
            copy.label = task.label
            _settle(copy, learned)
            self._report.learned[task.label] += 1
        self._name_doubted(copy for copy in copies if copy.is_doubted)
        return copies


def _is_news(rule: Rule, label: Label, copy: Copy, learned: Learned | None) -> bool:
    """Does this rule's label add to what the model holds, and may it?"""
    if not learned:
        return True
    if learned.label == label:
        return rule.is_firm and learned.standing != "firm"
    if learned.standing != "firm":
        return rule.is_firm or rule.relabels
    # A mark that a message already had when we first met it may be older than the firm label.
    return rule.is_firm and not (rule.name == "answered" and copy.is_backlog)


def _settle(copy: Copy, learned: Learned | None) -> None:
    """Note that the copy agrees with the model, so that later rounds pass over it."""
    copy.label = learned.label if learned else copy.label
    copy.is_doubted = bool(learned and learned.standing == "doubted")
    copy.owed, copy.is_backlog = None, False


def _held(spam_filter: SpamFilter, copies: Sequence[Copy]) -> list[Learned | None]:
    return spam_filter.learned([copy.identity or b"" for copy in copies]) if copies else []
