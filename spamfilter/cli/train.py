"""The commands that change the model: `train`, `forget` and `retrain`."""

from typing import Annotated

import typer

from spamfilter.cli.common import (
    Ham,
    Home,
    Paths,
    Spam,
    User,
    check_stdin_once,
    notify,
    with_progress,
)


def train(
    ham: Ham = None,
    spam: Spam = None,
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

    Learning a message again changes nothing, and learning it with the other label corrects it.

    \b
    Examples:
      spamfilter train --ham ~/Maildir --ham archive.mbox --spam ~/Maildir/.Junk
      spamfilter train --spam - < missed.eml
    """
    ham, spam = ham or [], spam or []
    if not ham and not spam:
        raise typer.BadParameter("give --ham PATH, --spam PATH or both.")
    check_stdin_once(ham + spam)

    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.mailboxes import read_mail
    from spamfilter.system.parallel import CORES

    with SpamFilter(home, user=user, workers=CORES) as spam_filter:
        ham_mail = read_mail(ham, spam_filter.home, spam_filter.config, as_ham=True, notify=notify)
        spam_mail = read_mail(spam, spam_filter.home, spam_filter.config, notify=notify)
        done = spam_filter.learn(
            (mail.raw for mail in with_progress(ham_mail, "Reading ham")),
            (mail.raw for mail in with_progress(spam_mail, "Reading spam")),
            stemming=stem,
        )
        status = spam_filter.status()
    print(
        f"Learned {done.new:,} new, {done.relabelled:,} relabelled, {done.known:,} already known."
    )
    if done.conflicting:
        print(f"{done.conflicting:,} given as both ham and spam, so learned as neither.")
    if done.unreadable:
        print(f"{done.unreadable:,} could not be read.")
    if done.expired:
        print(f"Forgot the oldest {done.expired:,}, to stay within max_messages.")
    print(f"The model holds {status.ham:,} ham and {status.spam:,} spam.")
    if status.advice:
        print(status.advice)


def forget(paths: Paths, user: User = None, home: Home = None) -> None:
    """Unlearn mail, whichever label it had.

    \b
    Example:
      spamfilter forget mistake.eml
    """
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.mailboxes import read_mail

    with SpamFilter(home, user=user) as spam_filter:
        mails = with_progress(
            read_mail(paths, spam_filter.home, spam_filter.config, notify=notify), "Reading"
        )
        done = spam_filter.forget(mail.raw for mail in mails)
    unknown = f"; {done.unknown:,} never learned" if done.unknown else ""
    print(f"Forgot {done.forgotten:,}{unknown}.{'' if done.forgotten else ' Nothing changed.'}")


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
