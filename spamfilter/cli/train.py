"""The commands that change the model: `train`, `forget` and `retrain`."""

from contextlib import closing
from typing import Annotated

import typer

from spamfilter.cli.common import (
    MAX_NAMED,
    Ham,
    Home,
    Spam,
    User,
    check_stdin_once,
    notify,
    with_progress,
)
from spamfilter.results import LABELS, Label, Training
from spamfilter.system.display import printable

Attached = Annotated[
    bool | None,
    typer.Option(
        "--attached/--no-attached",
        help="Take the message attached to each forward, or the forward itself.",
        show_default=False,
    ),
]


def train(
    ham: Ham = None,
    spam: Spam = None,
    firm: Annotated[
        bool, typer.Option("--firm", help="You have checked every message, so doubt none.")
    ] = False,
    attached: Attached = None,
    stem: Annotated[
        str | None,
        typer.Option(
            metavar="LANGUAGE",
            help="Cut words to their stems, such as english. Only for a new model, which keeps it.",
        ),
    ] = None,
    user: User = None,
    home: Home = None,
) -> None:
    """Learn from mail that you have sorted.

    A message that is named by itself is a correction: it takes effect at once, and no mailbox
    that you train on later changes its label. In a mailbox, mail that looks misfiled is doubted,
    and counts for nothing.

    \b
    Examples:
      spamfilter train --ham ~/Maildir --ham archive.mbox --spam ~/Maildir/.Junk
      spamfilter train --spam - < missed.eml
      spamfilter train --attached --spam reports.mbox
    """
    ham, spam = ham or [], spam or []
    if not ham and not spam:
        raise typer.BadParameter("give --ham PATH, --spam PATH or both.")
    check_stdin_once(ham + spam)

    from spamfilter.accounts.history.acts import Act
    from spamfilter.accounts.history.recording import record
    from spamfilter.accounts.named_mail import NamedMail
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.system.parallel import CORES

    paths = [
        (path, label) for label, given in zip(LABELS, (ham, spam), strict=True) for path in given
    ]
    with (
        SpamFilter(home, user=user, workers=CORES) as spam_filter,
        closing(NamedMail(paths, spam_filter.home, spam_filter.config, attached, notify)) as named,
    ):
        lessons = with_progress(named.lessons(firm), "Reading")
        taught = spam_filter.teach(lessons, stemming=stem, moves_correct=True)
        act = Act("train", user or "")
        named.log.add_to(act, taught.identities, taught.changes)
        record(act, spam_filter, notify)
        status = spam_filter.status()
    _show_training(taught.training)
    _show_doubted(named.doubted(taught))
    print(f"The model holds {status.ham:,} ham and {status.spam:,} spam.")
    if status.advice:
        print(status.advice)


def _show_training(done: Training) -> None:
    print(
        f"Learned {done.new:,} new, {done.relabelled:,} relabelled, {done.known:,} already known."
    )
    if done.refreshed:
        print(f"Read afresh {done.refreshed:,} that an older release had learned.")
    if done.outranked:
        print(
            f"Left {done.outranked:,} as you had corrected them. To relabel those too, add --firm."
        )
    if done.conflicting:
        print(f"{done.conflicting:,} given as both ham and spam, so learned as neither.")
    if done.unreadable:
        print(f"{done.unreadable:,} could not be read.")
    if done.expired:
        print(f"Forgot the oldest {done.expired:,}, to stay within max_messages.")


def _show_doubted(sources: list[str]) -> None:
    if not sources:
        return
    print(f"Doubted {len(sources):,} as misfiled. To settle one, train it by itself:")
    for source in sources[:MAX_NAMED]:
        print(f"  {printable(source)}")
    if len(sources) > MAX_NAMED:
        print(f"  and {len(sources) - MAX_NAMED:,} more")


def forget(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="Messages or mailboxes.")
    ] = None,
    attached: Annotated[
        bool, typer.Option("--attached", help="Take the message attached to each forward.")
    ] = False,
    taught_by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take back all that this user taught the site's model."),
    ] = None,
    user: User = None,
    home: Home = None,
) -> None:
    """Unlearn mail, whichever label it had.

    \b
    Examples:
      spamfilter forget mistake.eml
      spamfilter forget --taught-by sales@example.org
    """
    if bool(paths) == bool(taught_by):
        raise typer.BadParameter("give either a PATH or --taught-by NAME.")

    from spamfilter.accounts.history.acts import Act
    from spamfilter.accounts.history.lessons import add_changes
    from spamfilter.accounts.history.recording import record
    from spamfilter.accounts.named_mail import NamedMail
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.message.identity import identity

    act = Act("forget", user or "")
    with SpamFilter(home, user=user) as spam_filter:
        if taught_by:
            identities = spam_filter.taught_by(taught_by)
            act.changes = spam_filter.restore(dict.fromkeys(identities))
            add_changes(act, act.changes, "withdrawn")
        else:
            # As spam, so that nothing in an export from Gmail is left out.
            given: list[tuple[str, Label]] = [(path, "spam") for path in paths or ()]
            named = NamedMail(given, spam_filter.home, spam_filter.config, attached, notify)
            with closing(named):
                lessons = with_progress(named.lessons(firm=True), "Reading")
                identities = [identity(lesson.raw) for lesson in lessons]
            named.log.add_to(act, identities, spam_filter.restore(dict.fromkeys(identities)))
        record(act, spam_filter, notify)
    forgotten = sum(change.after is None for change in act.changes)
    unknown = len(set(identities)) - forgotten
    never = f"; {unknown:,} never learned" if unknown else ""
    print(f"Forgot {forgotten:,}{never}.{'' if forgotten else ' Nothing changed.'}")


def retrain(
    classifier: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="fielded, bernoulli or multinomial. Default: the same."),
    ] = None,
    user: User = None,
    home: Home = None,
) -> None:
    """Rebuild the model from what it has learned, without the mail.

    \b
    Example:
      spamfilter retrain --classifier bernoulli
    """
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.engine.training.changes import no_model

    with SpamFilter(home, user=user) as spam_filter:
        before = spam_filter.status()
        if not before.ham and not before.spam:
            raise no_model(before.store)
        spam_filter.retrain(classifier)
        status = spam_filter.status()
    print(f"Rebuilt as {status.classifier} from {status.ham:,} ham and {status.spam:,} spam.")
