"""Who may teach the daemon what, and how lessons queue."""

import asyncio
import pwd
import socket

import pytest

from spamfilter import SpamFilter
from spamfilter.delivery import learning
from spamfilter.delivery.access import Access
from spamfilter.delivery.learning import Learners, Order
from spamfilter.delivery.models import Models
from spamfilter.delivery.moves import label_of_move
from spamfilter.errors import StoreUnavailableError
from spamfilter.message.identity import identity
from tests.support.daemon import train
from tests.support.mail import make_mail
from tests.support.models import store_of

SPAM, OTHER = make_mail("spam", 1000), make_mail("spam", 1001)


def obey(home, *orders):
    """Queue orders for the site's model all at once, and return their outcomes."""

    async def run():
        learners = Learners(Models(str(home)))
        queued = [learners.submit(Order(raw, label, None, who)) for raw, label, who in orders]
        await learners.finish()
        return [outcome.result() for outcome in queued]

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("caller", "claimed", "teacher"),
    [
        ("root", None, ""),
        ("root", "root", ""),
        ("root", "pat", "pat"),
        ("mail", "pat", "pat"),
        ("mail", None, "mail"),
        ("mail", "root", "root"),
        ("nobody", None, "nobody"),
        ("nobody", "pat", "nobody"),
    ],
)
def test_no_account_can_pose_as_another_or_as_the_owner(monkeypatch, caller, claimed, teacher):
    account = pwd.getpwnam(caller).pw_uid
    monkeypatch.setattr("spamfilter.delivery.access._caller_id", lambda _: account)
    with socket.socket(socket.AF_UNIX) as client:
        assert Access(False, ["mail"], False).teacher(client, claimed) == teacher


def test_spamc_makes_a_firm_correction_unless_it_names_a_user(daemon, home):
    daemon.spamc("-L", "spam", stdin=SPAM)
    daemon.spamc("-L", "spam", "-u", "pat", stdin=OTHER)
    with SpamFilter(home) as spam_filter:
        entries = spam_filter.learned([identity(SPAM), identity(OTHER)])
    assert [entry[1:3] for entry in entries] == [("firm", ""), ("assumed", "pat")]
    assert "TELL teacher='pat' bytes=" in daemon.log()


def test_a_user_cannot_undo_the_owner_or_forget_for_others(home):
    train(home)
    assert obey(home, (SPAM, "spam", ""), (OTHER, "spam", "kim")) == ["new", "new"]
    tries = [(raw, label, "pat") for raw in (SPAM, OTHER) for label in ("spam", None)]
    assert obey(home, *tries, (SPAM, "ham", "pat")) == ["known", "overruled"] * 2 + ["overruled"]
    with SpamFilter(home) as spam_filter:
        assert spam_filter.taught_by("pat") == []
    assert obey(home, (OTHER, None, "kim"), (SPAM, None, "")) == ["forgotten"] * 2


def test_waiting_lessons_take_effect_in_their_order(home):
    steps = [(OTHER, "spam"), (SPAM, "ham"), (SPAM, "spam"), (SPAM, None), (SPAM, None)]
    outcomes = obey(home, *((raw, label, "") for raw, label in steps))
    assert outcomes == ["new", "new", "relabelled", "forgotten", "unknown"]


def test_training_does_not_queue_without_end_behind_another_writer(home, monkeypatch):
    async def run():
        learners, order = Learners(Models(str(home))), Order(SPAM, "spam", None, "")
        with store_of(home) as store, store.writing():
            begun = learners.submit(order)
            with pytest.raises(StoreUnavailableError):
                await learners.obey(order)
            queued = learners.submit(order)
            with pytest.raises(StoreUnavailableError):
                learners.submit(order)
        return await begun, await queued

    train(home)
    monkeypatch.setattr(learning, "WAIT_SECONDS", 0.1)
    monkeypatch.setattr(learning, "MAX_WAITING", 1)
    assert asyncio.run(run()) == ("new", "known")


@pytest.mark.parametrize(
    ("source", "target", "label"),
    [
        ("INBOX", "Junk", "spam"),
        ("", "INBOX.Spam", "spam"),
        ("Trash", "Junk E-mail", "spam"),
        ("Junk", "INBOX", "ham"),
        ("INBOX/Spam", "Work/2024", "ham"),
        ("Junk", "Trash/Old", None),
        ("Junk", "Junk/Old", None),
        ("Junk", "Drafts", None),
        ("Spam", "Junk", None),
        ("INBOX", "Lists.spamassassin", None),
        ("Lists.spamassassin", "INBOX", None),
        ("INBOX", "Lists/comp.mail.spam", None),
        ("Unsure", "INBOX", "ham"),
        ("INBOX.Unsure", "Archive", "ham"),
        ("Unsure", "Junk", "spam"),
        ("Unsure", "Trash", None),
        ("Junk", "Unsure", None),
        ("INBOX", "Unsure", None),
        ("Junk.Old", "INBOX", "ham"),
        ("Junk.Old", "Junk.Older", None),
        ("Trash.Junk", "INBOX", None),
        ("", "INBOX", None),
    ],
)
def test_what_a_move_teaches(source, target, label):
    assert label_of_move(source, target) == label
