"""The `classify` command."""

import sys
from json import dumps

from spamfilter.cli.common import (
    Home,
    Json,
    Paths,
    User,
    notify,
    notify_if_untrained,
    with_progress,
)
from spamfilter.results import Result
from spamfilter.system.display import printable

_SUBJECT_WIDTH = 50


def classify(paths: Paths, json: Json = False, user: User = None, home: Home = None) -> None:
    """Give each message's verdict: ham, unsure or spam.

    With --json, each line is an object with verdict, probability, score (log-odds), source and
    subject. It has a reason if the message could not be scored, and a list if a list of senders
    decided the verdict.

    \b
    Examples:
      spamfilter classify inbox.mbox
      spamfilter classify --json - < message.eml
    """
    from spamfilter.accounts.sorting import with_results
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.mailboxes import read_mail
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, user=user, workers=CORES) as spam_filter:
        mails = read_mail(paths, spam_filter.home, spam_filter.config, notify=notify)
        notify_if_untrained(spam_filter.status())
        results = with_results(spam_filter, mails)
        # On a terminal the rows are their own progress.
        if not sys.stdout.isatty():
            results = with_progress(results, "Scoring")
        if not json:
            print(f"{'VERDICT':<8} {'P(SPAM)':<7}  {'SUBJECT':<{_SUBJECT_WIDTH}}  SOURCE")
        line = _json_line if json else _table_line
        sys.stdout.writelines(line(result, mail.source) for mail, result in results)


def _json_line(result: Result, source: str) -> str:
    record = {
        "verdict": result.verdict,
        "probability": result.probability,
        "score": result.score,
        "source": source,
        "subject": result.subject,
    }
    if ruling := result.ruling:
        record["list"] = ruling.match.list
    if result.reason:
        record["reason"] = result.reason
    return dumps(record) + "\n"


def _table_line(result: Result, source: str) -> str:
    subject = printable(result.subject[:_SUBJECT_WIDTH])
    row = f"{result.verdict:<8} {result.probability:<7.4f}  {subject:<{_SUBJECT_WIDTH}}"
    return f"{row}  {printable(source)}\n"
