"""What comes before the screen opens, and after it closes."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from functools import partial

import spamfilter.cli.review.page  # noqa: F401 (before the fork, so that it is loaded only once)
from spamfilter.accounts.answers.pending import Clerk, open_clerk, pending_answers
from spamfilter.accounts.answers.review import Question, ReviewList
from spamfilter.accounts.register import load_accounts
from spamfilter.cli.common import notify
from spamfilter.cli.review.background import Background
from spamfilter.config import load_config
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes import LoginRefusedError, open_mailbox

# If a server takes longer, the screen opens without the senders and subjects.
_READING_SECONDS = 0.3


def sit(home: str) -> int:
    """Show the screen, see every answer carried out, and return the exit status."""
    _unlock_accounts(home)
    with open_workers(home) as (reader, clerk):
        listed, read = reader.call(_list), reader.call(_read_first)
        # The list is read meanwhile.
        from spamfilter.cli.review.app import Review

        wait([read], _READING_SECONDS)
        app = Review(home, (read if read.done() else listed).result(), reader, clerk)
        if app.agenda.listed:
            app.run()
        is_saved = _finish(home, clerk, list(app.undos.values()))
    if not is_saved:
        return 1
    counts = Counter(answer.label for _, answer in app.given)
    taught = f"You taught {counts['ham']:,} ham and {counts['spam']:,} spam. " * bool(counts)
    left = len(app.agenda.listed)
    print(taught + (f"Still waiting: {left:,}." if left else "Nothing needs your word."))
    return app.return_code or 0


@contextmanager
def open_workers(home: str) -> Iterator[tuple[Background[ReviewList], Background[Clerk]]]:
    """Reading has a process to itself, since an answer may have to wait for a round."""
    with (
        closing(Background(partial(open_clerk, home))) as clerk,
        closing(Background(partial(_open_list, home))) as reader,
    ):
        yield reader, clerk


def _finish(home: str, clerk: Background[Clerk], undos: list[Future[str]]) -> bool:
    """Wait for what is still to do, and say whether all went well."""
    pending, is_saved = pending_answers(home), True
    if pending or not all(undo.done() for undo in undos):
        notify("Saving your answers. Ctrl-C leaves them for the next review.")
    for job in (*undos, clerk.call(Clerk.catch_up, pending)):
        try:
            remark = job.result()
        except SpamfilterError as error:
            remark, is_saved = str(error), False
        if remark:
            notify(remark)
    return is_saved


def _list(review_list: ReviewList) -> list[Question]:
    review_list.reload()
    return review_list.questions()


def _read_first(review_list: ReviewList) -> list[Question]:
    review_list.advance()
    return review_list.questions()


@contextmanager
def _open_list(home: str) -> Iterator[ReviewList]:
    with SpamFilter(home) as spam_filter:
        yield ReviewList(spam_filter)


def _unlock_accounts(home: str) -> None:
    """Have passwords typed now, here or to a password manager: later the screen has the keys."""
    config = load_config(home)
    for address in (each for account in load_accounts(home) for each in account.servers()):
        from spamfilter.mailboxes.imap.address import parse_address
        from spamfilter.mailboxes.imap.passwords import find_secret, typed_password

        account, _ = parse_address(address)
        try:
            find_secret(account, config)
            if typed_password(account):
                with open_mailbox(address, home, config) as mailbox:
                    mailbox.reach()
        except LoginRefusedError:
            raise
        except SpamfilterError as error:
            # The other accounts can still be reviewed, and answers for this one are kept.
            notify(str(error))
