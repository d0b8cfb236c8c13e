"""Pair stored mail with its results."""

from collections import deque
from collections.abc import Iterable, Iterator

from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.mailboxes import Mail
from spamfilter.mailboxes.framing import may_hide_mail
from spamfilter.results import Result


def with_results(spam_filter: SpamFilter, mails: Iterable[Mail]) -> Iterator[tuple[Mail, Result]]:
    # Not itertools.tee, which holds on to dozens of items, however large they are.
    waiting: deque[Mail] = deque()

    def messages() -> Iterator[bytes]:
        for mail in mails:
            waiting.append(mail)
            yield mail.raw

    return ((waiting.popleft(), result) for result in spam_filter.classify_many(messages()))


def for_filing(spam_filter: SpamFilter, mails: Iterable[Mail]) -> Iterator[tuple[Mail, Result]]:
    """Give the results to file by: spam that may have other mail inside it is only unsure."""
    for mail, result in with_results(spam_filter, mails):
        is_risky = result.verdict == "spam" and mail.separator and may_hide_mail(mail.raw)
        yield mail, result._replace(verdict="unsure") if is_risky else result
