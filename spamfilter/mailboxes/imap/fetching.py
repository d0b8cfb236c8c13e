"""Fetch many messages from a server that may fail on some.

For one bad message, a server may refuse the whole batch, answer with nothing, or hang up.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamfilter.mailboxes.errors import ServerUnavailableError
from spamfilter.mailboxes.imap import commands
from spamfilter.mailboxes.imap.session import Session

# More than one, so that a message is not blamed for a connection cut by chance.
TRIES_ALONE = 2
# Past this many, the fault is the server's, and asking for each message would only burden it.
MAX_FAILURES_IN_A_ROW = 10


class Fetcher:
    """Fetches one item, such as RFC822.SIZE, of the messages in a folder."""

    def __init__(
        self, session: Session, folder: str, item: str, fail: Callable[[int, int, str], None]
    ) -> None:
        """`fail` is told the UIDVALIDITY, UID and cause for each message that is withheld."""
        self._session, self._folder, self._item, self._fail = session, folder, item, fail
        self._failures_in_a_row = 0

    def fetch(self, validity: int, uids: Sequence[int]) -> dict[int, Any]:
        """Return the item by UID, in the order given, without what has failed or is gone."""
        run = partial(self._session.run_in, self._folder, validity)
        got: dict[int, Any] = {}
        waiting = list(uids)
        while waiting:
            count = len(got)
            cause = run(partial(self._attempt, uids=waiting, into=got))
            if len(got) > count:
                self._failures_in_a_row = 0
            if waiting := [uid for uid in waiting if uid not in got]:
                waiting = run(partial(_still_there, uids=waiting))
            if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                for uid in waiting:
                    self._fail(validity, uid, cause)
                break
            if waiting:
                # The first that is missing is the suspect; the rest may only have been cut off.
                # Trying the newest by turns keeps old bad messages from holding back new mail.
                suspect = waiting.pop(-(self._failures_in_a_row % 2))
                for _ in range(TRIES_ALONE):
                    cause = run(partial(self._attempt, uids=[suspect], into=got))
                    if suspect in got:
                        self._failures_in_a_row = 0
                        break
                else:
                    self._failures_in_a_row += 1
                    self._fail(validity, suspect, cause)
        return {uid: got[uid] for uid in uids if uid in got}

    def _attempt(self, client: IMAPClient, uids: Sequence[int], into: dict[int, Any]) -> str:
        """Fetch what can be had, and return the cause for any that could not."""
        try:
            commands.fetch(client, uids, self._item, into)
        except (IMAPClientError, ConnectionError) as error:
            is_cut = isinstance(error, IMAPClientAbortError | ConnectionError)
            answer = str(error).rstrip(".")
            is_throttled = commands.is_throttled(answer)
            if is_cut or is_throttled:
                self._session.drop()
            if is_throttled:
                address = self._session.account.url()
                raise ServerUnavailableError(
                    f"{address} sends no more for now: {answer}."
                ) from error
            return f"the connection was cut ({answer})" if is_cut else f"the server said: {answer}"
        return "the server sent nothing"


def _still_there(client: IMAPClient, uids: Sequence[int]) -> list[int]:
    client.noop()
    return sorted(set(uids) & set(commands.search(client, f"UID {','.join(map(str, uids))}")))
