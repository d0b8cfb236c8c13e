"""Learn and forget as a call asks, and put that in the history."""

import os
from itertools import chain, islice

from spamfilter.accounts.history.acts import Act
from spamfilter.accounts.history.lessons import LessonLog
from spamfilter.accounts.history.recording import record
from spamfilter.cli.bogofilter.call import Call
from spamfilter.cli.bogofilter.output import say
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.mailboxes import Mail, read_mail
from spamfilter.message.identity import identity
from spamfilter.results import Change, Label, Lesson


def register(call: Call) -> None:
    """Serve -s, -n, -S and -N."""
    paths = call.named_paths()
    if paths is None and "I" in call:
        paths = [call.values["I"]]
    # To bogofilter a path is always a file's, never standard input or an IMAP address.
    places = ["-"] if paths is None else list(map(os.path.abspath, paths))
    with call.open_filter() as spam_filter:
        mails = read_mail(places, spam_filter.home, spam_filter.config, as_ham="n" in call)
        log = LessonLog()
        messages = log.noting(mails, places[0] if len(places) == 1 else "", "named")
        if "s" in call or "n" in call:
            label: Label = "spam" if "s" in call else "ham"
            first = list(islice(messages, 2))
            lessons = (Lesson(raw, label, firm=len(first) == 1) for raw in chain(first, messages))
            # This undoes the other label, so -Ns and -Sn need nothing more.
            _, changes, names = spam_filter.teach(lessons, moves_correct=True)
        else:
            names, label = list(map(identity, messages)), "spam" if "S" in call else "ham"
            pairs = zip(names, spam_filter.learned(names), strict=True)
            unwanted = (name for name, was in pairs if was and was.label == label)
            changes = spam_filter.restore(dict.fromkeys(unwanted))
        _record(spam_filter, log, names, changes)


def learn_verdicts(spam_filter: SpamFilter, verdicts: list[Lesson]) -> None:
    """Serve -u: learn our own verdicts, but never over what somebody has taught."""
    held = spam_filter.learned([identity(lesson.raw) for lesson in verdicts])
    lessons = [lesson for lesson, learned in zip(verdicts, held, strict=True) if not learned]
    log = LessonLog()
    for lesson in lessons:
        log.note("", "verdict", Mail(lesson.raw, source=""), lesson.raw)
    taught = spam_filter.teach(lessons)
    _record(spam_filter, log, taught.identities, taught.changes)


def _record(
    spam_filter: SpamFilter, log: LessonLog, identities: list[bytes], changes: list[Change]
) -> None:
    act = Act("bogofilter")
    log.add_to(act, identities, changes)
    record(act, spam_filter, say)
