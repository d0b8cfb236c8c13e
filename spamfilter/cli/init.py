"""`spamfilter init`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from spamfilter.cli.common import Home, with_progress
from spamfilter.cli.sync import HamFolders, SpamFolders, followable, labelled, show_report
from spamfilter.errors import ConfigError
from spamfilter.results import LABELS
from spamfilter.system.display import printable

if TYPE_CHECKING:
    from spamfilter.accounts.discovery import Found


def init(
    places: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH",
            help="Where your mail is: a folder, a Thunderbird profile or an IMAP account. "
            "Default: the usual places.",
        ),
    ] = None,
    ham: HamFolders = None,
    spam: SpamFolders = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept the proposal.")] = False,
    home: Home = None,
) -> None:
    """Find your mail, learn from it, and show how to put the filter to work.

    It proposes which folders hold ham and which spam; --ham and --spam add to the proposal or
    correct it. Nothing outside the home folder is changed.

    \b
    Examples:
      spamfilter init
      spamfilter init imaps://me@mail.example.org
      spamfilter init ~/Mail --spam ~/Mail/rubbish --yes
    """
    from spamfilter.accounts import discovery
    from spamfilter.accounts.choice import sample_mail
    from spamfilter.accounts.recipes import advice
    from spamfilter.accounts.sync import choose_folders, sync
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.evaluation.expect import expected_accuracy
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, workers=CORES) as spam_filter:
        config = spam_filter.config
        found = discovery.propose(
            places or (), followable(spam_filter, labelled(ham, spam)), config
        )
        _show_proposal(found)
        chosen = {folder.name: folder.label for folder in found if folder.label}
        if not chosen:
            raise ConfigError(
                "Found no mail to learn from. Say where it is: `spamfilter init PATH`, or "
                "`spamfilter init imaps://user@host`."
            )
        if not yes and not typer.confirm("Learn from these folders, and follow them?", True):
            options = [word for name, label in chosen.items() for word in (f"--{label}", name)]
            print("Nothing was changed. To choose for yourself, edit this command:")
            print(printable(shlex.join(["spamfilter", "init", *options])))
            return
        choose_folders(spam_filter, chosen)
        report = sync(spam_filter, with_progress)
        show_report(report)
        sizes = {folder: n for folder, n in report.sizes.items() if folder not in report.problems}
        some_ham, some_spam = (sample_mail(spam_filter, sizes, label) for label in LABELS)
        print(f"\n{expected_accuracy(some_ham, some_spam, config)}")
        if next_step := spam_filter.status().advice:
            print(next_step)
        print("", *map(printable, advice(found, spam_filter.home, config).split("\n")), sep="\n")
    if report.problems:
        raise typer.Exit(1)


def _show_proposal(found: "list[Found]") -> None:
    left_out = {
        "trash": "deleted mail",
        "outgoing": "your own mail",
        "view": "repeats other folders",
        "unclear": "could be either: name it with --ham or --spam",
    }
    for folder in found:
        why = "" if folder.label else f"  ({left_out[folder.role]})"
        print(f"{folder.label or 'skip':<4}  {printable(folder.name)}{why}")
    if found:
        print()
