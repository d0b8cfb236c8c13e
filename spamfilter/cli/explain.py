"""The `explain` command."""

from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from typing import Annotated

import typer

from spamfilter.cli.common import Home, User, notify
from spamfilter.cli.summary import summarize
from spamfilter.results import Explanation
from spamfilter.system.display import printable

_CLUES_EACH_WAY = 8
_LISTS = {
    "allowed": "allowed senders",
    "blocked": "blocked senders",
    "correspondent": "correspondents",
}


def explain(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A message, or a mailbox of them.")],
    user: User = None,
    home: Home = None,
) -> None:
    """Say why a message got its verdict.

    After a plain summary come the strongest clues each way, and each field's share of the score.
    The numbers are log-odds: positive points to spam, negative to ham, and the shares add up.

    \b
    Example:
      spamfilter explain message.eml
    """
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.mailboxes import read_mail
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, user=user, workers=CORES) as spam_filter:
        mails = read_mail([path], spam_filter.home, spam_filter.config, notify=notify)
        sources: deque[str] = deque()

        def messages() -> Iterator[bytes]:
            for mail in mails:
                sources.append(mail.source)
                yield mail.raw

        advice = spam_filter.status().advice or ""
        # Some more than are shown, since clues with the same text merge.
        explanations = spam_filter.explain_many(messages(), _CLUES_EACH_WAY + 4)
        for number, explanation in enumerate(explanations):
            result = explanation.result
            heading = printable(f"{sources.popleft()}: {result.subject}")
            lines = _lines(explanation, advice)
            print("\n" * bool(number) + "\n".join([heading, *lines]))


def _lines(explanation: Explanation, advice: str) -> Iterator[str]:
    result = explanation.result
    if not result.is_unscored:
        yield summarize(explanation)
        figures = f" (probability {result.probability:.4f}, score {result.score:+.2f})"
        decided = (
            f", decided by the list of {_LISTS[result.ruling.match.list]}" if result.ruling else ""
        )
        yield f"Verdict: {result.verdict}{'' if result.reason else figures}{decided}"
    if result.reason:
        yield f"Not scored: {result.reason}. {advice}"
        return
    # The rest would be shown as zero.
    strong = list(takewhile(lambda clue: abs(clue.log_odds) >= 0.005, explanation.clues))
    for label, sign in (("spam", 1), ("ham", -1)):
        clues = [clue for clue in strong if sign * clue.log_odds > 0]
        yield f"\nClues for {label}:{'' if clues else ' none'}"
        for clue in clues[:_CLUES_EACH_WAY]:
            yield f"  {clue.log_odds:+6.2f}  {clue.field:<10} {printable(clue.text[:60])}"
    yield "\nShare of each field:"
    shares = sorted(explanation.fields.items(), key=lambda share: -abs(share[1]))
    for field, log_odds in [*shares, ("baseline", explanation.baseline)]:
        if round(log_odds, 2):
            yield f"  {log_odds:+6.2f}  {field}"
