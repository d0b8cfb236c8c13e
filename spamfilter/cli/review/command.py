"""`spamfilter review`."""

import sys
from json import dumps
from typing import TYPE_CHECKING

import typer

from spamfilter.cli.common import Home, Json, notify
from spamfilter.cli.rounds import require_accounts
from spamfilter.errors import SpamfilterError
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.answers.review import Question


def review(json: Json = False, home: Home = None) -> None:
    """Give your word on the mail that needs it, on a full screen.

    The list holds possibly good mail in Junk, unsure mail, and doubted labels, as of the last
    `run`. Press h for ham or s for spam, which teaches the filter and moves the message, and ? for
    the other keys. Without a terminal, or with --json, the list is printed.

    \b
    Examples:
      spamfilter review
      spamfilter review | head
    """
    from spamfilter.accounts.answers.pending import Clerk, pending_answers
    from spamfilter.accounts.answers.review import ReviewList
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.system.home import find_home

    home = find_home(home)
    require_accounts(home)
    if not json and sys.stdin.isatty() and sys.stdout.isatty():
        from spamfilter.cli.review.sitting import sit

        raise typer.Exit(sit(home))
    with SpamFilter(home) as spam_filter:
        review_list = ReviewList(spam_filter)
        try:
            Clerk(spam_filter).catch_up(pending_answers(home))
        except SpamfilterError as error:
            review_list.problems.add(str(error))
        questions = [each for each in review_list.whole() if each.result]
    if questions and not json:
        print(f"{'CONCERN':<13}  P(SPAM)  {'SENDER':<30}  {'SUBJECT':<40}  SOURCE")
    for question in questions:
        print(_json_line(question) if json else _table_line(question))
    for problem in sorted(review_list.problems):
        notify(problem)
    if review_list.problems:
        raise typer.Exit(1)
    if not questions and not json:
        print("Nothing needs your word.")


def _json_line(question: "Question") -> str:
    assert question.result
    verdict, probability, score, subject, *_ = question.result
    return dumps(
        {
            "concern": question.concern,
            "verdict": verdict,
            "probability": probability,
            "score": score,
            "sender": question.sender,
            "subject": subject,
            "source": question.source,
        }
    )


def _table_line(question: "Question") -> str:
    assert question.result
    return printable(
        f"{question.concern:<13}  {question.result.probability:<7.4f}  {question.address:<30.30}  "
        f"{question.result.subject:<40.40}  {question.source}"
    )
