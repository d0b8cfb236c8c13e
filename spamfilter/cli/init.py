"""`spamfilter init`."""

import shlex
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, with_progress
from spamfilter.cli.rounds import (
    HamFolders,
    SpamFolders,
    followable,
    show_folders,
    show_learning,
    show_troubles,
)
from spamfilter.errors import ConfigError
from spamfilter.results import LABELS
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.finding.discovery import Found


def init(
    places: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Where your mail is: a folder, a Thunderbird profile, an IMAP account, or your "
            "address at a large provider. Default: the usual places.",
        ),
    ] = None,
    ham: HamFolders = None,
    spam: SpamFolders = None,
    unsure_folder: Annotated[
        bool,
        typer.Option("--unsure-folder", help="Have `run` move unsure mail to a folder, Unsure."),
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Accept the proposal, and decline the offers.")
    ] = False,
    home: Home = None,
) -> None:
    """Find your mail, learn from it, and put the filter to work.

    It proposes which folders hold ham and which spam; --ham and --spam add to the proposal or
    correct it. Each account is recorded for `run`. It then offers to keep a password in the system
    keyring, and to start watching at login. Nothing else outside the home folder is changed.

    \b
    Examples:
      spamfilter init
      spamfilter init me@gmail.com
      spamfilter init imaps://me@mail.example.org
      spamfilter init ~/Mail --spam ~/Mail/rubbish --yes
    """
    from spamfilter.accounts.choice import choose_folders
    from spamfilter.accounts.finding import discovery
    from spamfilter.accounts.finding.grouping import lacking_junk
    from spamfilter.accounts.finding.servers import introduce_senders
    from spamfilter.accounts.rounds.database import current_accounts
    from spamfilter.accounts.rounds.round import open_round
    from spamfilter.cli.offers import agrees, put_to_work
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.evaluation.expect import expected_accuracy
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, workers=CORES) as spam_filter:
        config = spam_filter.config
        found = discovery.propose(places or (), followable(spam_filter, ham, spam), config)
        new_junk: list[Found] = []
        # With --ham or --spam alone, only the folders that are named are wanted.
        if places or not (ham or spam):
            new_junk += lacking_junk(current_accounts(spam_filter.home), found, config)
        _show_proposal(found, new_junk)
        chosen = {folder.name: folder.label for folder in found if folder.label}
        if not chosen:
            raise ConfigError(
                "Found no mail to learn from. Say where it is: `spamfilter init PATH`, or "
                "`spamfilter init imaps://user@host`."
            )
        if not yes and not _is_accepted():
            options = [word for name, label in chosen.items() for word in (f"--{label}", name)]
            print("Nothing was changed. To choose for yourself, edit this command:")
            print(printable(shlex.join(["spamfilter", "init", *options])))
            return
        found += new_junk
        can_sort = {"inbox", "junk"} <= {each.role for each in found if each.kind != "other"}
        question = "Unsure mail stays in the inbox. Move it to a folder, Unsure?"
        with_unsure = unsure_folder or (can_sort and not yes and agrees(question))
        accounts = choose_folders(spam_filter.home, found, with_unsure=with_unsure)
        with open_round(spam_filter, progress=with_progress) as round:
            round.learn_afresh(chosen)
            report = round.serve(sort=False)
            show_folders(report)
            show_learning(report)
            show_troubles(report)
            listed = {folder.name for folder in report.sizes}
            present = [each if each.junk in listed else replace(each, junk="") for each in accounts]
            if allowed := introduce_senders(spam_filter.home, config, present):
                print(printable(allowed))
            some_ham, some_spam = (list(round.sample(label)) for label in LABELS)
        # A server's mail that an earlier round has learned is not downloaded again for this.
        if some_ham or some_spam:
            print(f"\n{expected_accuracy(some_ham, some_spam, config)}")
        if next_step := spam_filter.status().advice:
            print(next_step)
    put_to_work(accounts, spam_filter.home, config, may_ask=not yes)
    if report.problems:
        raise typer.Exit(1)


def _is_accepted() -> bool:
    try:
        return typer.confirm("Learn from these folders, and follow them?", True)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        print()
        raise ConfigError(
            "Nobody answered, so nothing was changed. To accept, add --yes."
        ) from None


def _show_proposal(found: "list[Found]", new_junk: "list[Found]") -> None:
    left_out = {
        "trash": "deleted mail",
        "sent": "your own mail: the people you wrote to are allowed",
        "outgoing": "your own mail",
        "view": "repeats other folders",
        "not mail": "not mail",
        "account": "only cached here: give this address to `spamfilter init`",
        "unclear": "could be either: name it with --ham or --spam",
    }
    for folder in found:
        why = "" if folder.label else f"  ({left_out[folder.role]})"
        print(f"{folder.label or 'skip':<4}  {printable(folder.name)}{why}")
    for folder in new_junk:
        print(f"spam  {printable(folder.name)}  (`run` will create it, to move spam into)")
    if found:
        print()
