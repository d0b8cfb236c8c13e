"""Teach the model what the user's folders say now and did not say before.

Only a change is ever taught: a message that is new, newly read or on the other side. So whatever
`train`, `forget` or expiry did to a message stands until the user moves it. The model learns before
the state notes it, and learning is idempotent, so a crash in between costs only a second reading.
"""

import os
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spamfilter.accounts.judged import Judged
from spamfilter.accounts.rules import has_crossed, is_untouched
from spamfilter.accounts.state import Folder, Message, State
from spamfilter.accounts.survey import Survey
from spamfilter.config import Config
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.mailboxes import open_mailbox
from spamfilter.results import Label, Training, Verdict

Progress = Callable[[Iterable[Any], str], Iterable[Any]]


@dataclass
class Report:
    """What one run did, in messages."""

    folders: list[Folder] = field(default_factory=list)
    sizes: dict[Folder, int] = field(default_factory=dict)
    problems: dict[Folder, str] = field(default_factory=dict)
    training: Training = field(default_factory=Training)
    overturned: Counter[Verdict] = field(default_factory=Counter)
    """By the verdict that the filter had given, the messages that the user moved across."""
    waiting: int = 0
    on_both_sides: int = 0
    overruled: int = 0
    """Left as `train` labelled them, against their folder."""


class _Lesson(NamedTuple):
    message: Message
    label: Label
    verdict: Verdict | None
    crossed: bool


def choose_folders(
    spam_filter: SpamFilter, follow: Mapping[str, Label], stop: Sequence[str] = ()
) -> None:
    """Remember folders by their mailbox names, and stop following those at other paths."""
    with Judged(spam_filter.home) as judged:
        state = State(judged.database)
        for path in stop:
            state.stop_following(_find_followed(state, path, spam_filter.home, spam_filter.config))
        for name, label in follow.items():
            state.follow(name, label)
        state.commit()


def sync(spam_filter: SpamFilter, progress: Progress = lambda items, doing: items) -> Report:
    """Learn what is new in the remembered folders, and relabel what has moved."""
    with Judged(spam_filter.home) as judged, ExitStack() as mailboxes:
        state = State(judged.database)
        survey = Survey(state, spam_filter.home, spam_filter.config, mailboxes)
        report = Report(state.folders(), survey.sizes, survey.problems)
        state.serve_model(spam_filter.model_id())
        scans = (mail for folder in report.folders for mail in survey.scan(folder))
        deque(progress(scans, "Reading"), maxlen=0)
        state.commit()

        if lessons := list(_find_lessons(state.unsettled(report.folders), judged, report)):
            settled = _teach(spam_filter, lessons, survey, report, progress)
            state.settle(settled)
            state.note_model(spam_filter.model_id())
            judged.mark_answered(settled)
        for folder in report.folders:
            if folder not in survey.problems:
                state.mark_synced(folder)
        state.drop_departed()
        state.commit()
    return report


def _find_followed(state: State, path: str, home: str, config: Config) -> Folder:
    names = {path, os.path.abspath(path), os.path.realpath(path)}
    # A folder that is gone cannot be opened, and is the likeliest one to be dropped.
    with suppress(MailboxError, OSError), open_mailbox(path, home, config) as mailbox:
        names.add(mailbox.name)
    folders = state.folders()
    for folder in folders:
        if folder.name in names:
            return folder
    followed = "".join(f"\n  {folder.name}" for folder in folders) or " none"
    raise ConfigError(f"{path} is not followed. The followed folders are:{followed}")


def _find_lessons(messages: list[Message], judged: Judged, report: Report) -> Iterator[_Lesson]:
    """Pick out the messages whose place is a label, and count the others."""
    followed = {folder.name for folder in report.folders}
    filtered = judged.filtered_mailboxes()
    judgements = judged.recorded(message.identity for message in messages)
    for message, judgement in zip(messages, judgements, strict=True):
        label = message.copies[0].folder.label
        if any(copy.folder in report.problems for copy in message.copies):
            continue
        if any(copy.folder.label != label for copy in message.copies):
            report.on_both_sides += 1
        elif not any(copy.seen for copy in message.copies) and is_untouched(
            message, label, judgement, followed, filtered
        ):
            report.waiting += 1
        else:
            verdict = judgement.verdict if judgement else message.stamp
            yield _Lesson(message, label, verdict, has_crossed(message, label, verdict))


def _teach(
    spam_filter: SpamFilter,
    lessons: list[_Lesson],
    survey: Survey,
    report: Report,
    progress: Progress,
) -> dict[bytes, Label]:
    """Learn the lessons, and return the folder's label for each message that is done with."""
    settled: dict[bytes, Label] = {}
    wanted: defaultdict[Folder, dict[str, _Lesson]] = defaultdict(dict)
    known = 0

    def settle(lesson: _Lesson) -> None:
        settled[lesson.message.identity] = lesson.label
        if lesson.crossed and lesson.verdict and lesson.verdict != lesson.label:
            report.overturned[lesson.verdict] += 1

    learned = spam_filter.labels([lesson.message.identity for lesson in lessons])
    for lesson, learned_as in zip(lessons, learned, strict=True):
        copy = lesson.message.copies[0]
        if learned_as == lesson.label:
            known += 1
            settle(lesson)
        elif learned_as and not lesson.crossed and not copy.folder.fresh:
            report.overruled += 1
            settle(lesson)
        else:
            wanted[copy.folder][copy.key] = lesson

    def mail(label: Label) -> Iterator[bytes]:
        for folder in report.folders:
            if folder.label == label:
                for key, raw in survey.fetch(folder, wanted[folder]):
                    settle(wanted[folder][key])
                    yield raw

    if wanted:
        ham = progress(mail("ham"), "Learning ham")
        report.training = spam_filter.learn(ham=ham, spam=mail("spam"))
    report.training = report.training._replace(known=report.training.known + known)
    return settled
