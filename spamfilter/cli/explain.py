"""The `explain` command."""

from itertools import takewhile
from typing import Annotated

import typer

from spamfilter.cli.common import Home, User, notify
from spamfilter.results import Explanation
from spamfilter.system.display import printable

_CLUES_EACH_WAY = 8


def explain(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A message, or a mailbox of them.")],
    user: User = None,
    home: Home = None,
) -> None:
    """Say why a message got its verdict.

    Shows the strongest clues each way, and each field's share of the score. The numbers are
    log-odds: positive points to spam, negative to ham, and the shares add up to the score.

    \b
    Example:
      spamfilter explain message.eml
    """
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.mailboxes import read_mail

    with SpamFilter(home, user=user) as spam_filter:
        for number, mail in enumerate(
            read_mail([path], spam_filter.home, spam_filter.config, notify=notify)
        ):
            explanation = spam_filter.explain(mail.raw)
            if number:
                print()
            print(printable(f"{mail.source}: {explanation.result.subject}"))
            if explanation.result.reason:
                print(
                    f"Not scored: {explanation.result.reason}. {spam_filter.status().advice or ''}"
                )
            else:
                _show(explanation)


def _show(explanation: Explanation) -> None:
    result = explanation.result
    figures = f"probability {result.probability:.4f}, score {result.score:+.2f}"
    print(f"Verdict: {result.verdict} ({figures})")
    # The rest would be shown as zero.
    strong = list(takewhile(lambda clue: abs(clue.log_odds) >= 0.005, explanation.clues))
    for label, sign in (("spam", 1), ("ham", -1)):
        clues = [clue for clue in strong if sign * clue.log_odds > 0]
        print(f"\nClues for {label}:{'' if clues else ' none'}")
        for clue in clues[:_CLUES_EACH_WAY]:
            print(f"  {clue.log_odds:+6.2f}  {clue.field:<10} {printable(clue.text[:60])}")
    print("\nShare of each field:")
    shares = sorted(explanation.fields.items(), key=lambda share: -abs(share[1]))
    for field, log_odds in [*shares, ("baseline", explanation.baseline)]:
        if round(log_odds, 2):
            print(f"  {log_odds:+6.2f}  {field}")
