"""`spamfilter serve`."""

from typing import Annotated

from typer import Option

from spamfilter.cli.common import Home
from spamfilter.system.home import find_home


def serve(
    socket: Annotated[
        str | None,
        Option(metavar="PATH", help="Unix socket for spamd. Default: spamd.sock in the home."),
    ] = None,
    listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Also speak spamd over TCP.")
    ] = None,
    milter: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Also be a milter, on inet:HOST:PORT or unix:PATH."),
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="NAME", help="Open the Unix sockets to the mail account's primary group."),
    ] = None,
    tcp_training: Annotated[
        bool, Option("--tcp-training", help="Let anyone who can reach --listen train.")
    ] = False,
    per_user: Annotated[
        bool, Option("--per-user", help="Add each user's own training to the site's.")
    ] = False,
    mail_account: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An account that may act for any user."),
    ] = None,
    metrics: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Serve metrics for Prometheus.")
    ] = None,
    home: Home = None,
) -> None:
    """Run the daemon, for spamfilter-hook, spamc, Exim and Postfix.

    It stays in the foreground, logs to standard error, and sees new training at once. SIGHUP
    makes it read its settings again.

    \b
    Examples:
      spamfilter serve
      spamfilter serve --milter inet:127.0.0.1:7831
      spamfilter serve --socket /run/spamfilter/spamd.sock --group vmail
    """
    import logging

    from spamfilter.delivery.daemon import Options, run

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    accounts = mail_account or ()
    options = Options(socket, listen, milter, group, tcp_training, per_user, accounts, metrics)
    run(find_home(home), options)
