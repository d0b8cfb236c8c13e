"""`spamfilter doctor`."""

from typing import Annotated

import typer

from spamfilter.cli.common import Home
from spamfilter.system.display import printable
from spamfilter.system.home import find_home


def doctor(
    hook: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND",
            help="The hook as your recipe runs it. Default: the installed one, with no options.",
        ),
    ] = None,
    home: Home = None,
) -> None:
    """Check that delivery reads the model that you train.

    Sends a message through spamfilter-hook as a mail server would, with an empty environment.
    Run it as the account that receives the mail. Exits 1 if there is something to fix.

    \b
    Examples:
      spamfilter doctor
      spamfilter doctor --home /srv/spam --hook '/opt/bin/spamfilter-hook --home /srv/spam'
    """
    from spamfilter.delivery.doctor import examine

    healthy = True
    for finding in examine(find_home(home), hook):
        print(printable(f"{'FIX' if finding.fix else 'ok':4}{finding.topic:10}{finding.text}"))
        if finding.fix:
            healthy = False
            print(printable(f"{'':14}{finding.fix}"))
    if not healthy:
        raise typer.Exit(1)
