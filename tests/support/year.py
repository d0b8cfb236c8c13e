"""Write the history that a year of rounds would leave, without the mail."""

import random
import time
from unittest import mock

from spamfilter import SpamFilter
from spamfilter.accounts.history.acts import Act, Entry, Heading, Move
from spamfilter.accounts.history.recording import record
from spamfilter.results import Change, Learned
from tests.support.mail import WORDS

INBOX, JUNK = "imaps://me@mail.example.org/INBOX", "imaps://me@mail.example.org/Junk"


def record_year(home, messages, rounds=365 * 4):
    """Each message is judged or moved, and most are learned a round later. Return `rounds`."""
    chance, now, waiting = random.Random(0), time.time(), []
    words = " ".join(WORDS.values()).split()
    with SpamFilter(home) as spam_filter:
        for turn in range(rounds):
            act = Act("run")
            for name, label in waiting:
                why = "kept" if label == "ham" else "unrescued"
                act.entries.append(Entry("learned", name, label, why, standing="assumed"))
                act.changes.append(Change(name, None, Learned(label, "assumed")))
            waiting = []
            for uid in range(turn * messages // rounds, (turn + 1) * messages // rounds):
                name = chance.randbytes(16)
                (verdict,) = chance.choices(("ham", "unsure", "spam"), (65, 5, 30))
                entry = Entry("judged", name, verdict, "score", chance.random(), filed_as=verdict)
                if verdict == "spam":
                    entry = entry._replace(action="moved", destination=JUNK)
                    act.moves.append(Move(name, INBOX, JUNK, f"7:{uid}", None))
                act.entries.append(entry)
                act.sources[name] = f"{entry.destination or INBOX};UIDVALIDITY=7;UID={uid}"
                # One name in five is not ASCII.
                person = chance.choice(("Ann", "Bob", "Carol", "Dave", "Zoë"))
                sender = f"{person} <{chance.choice(words)}@example.org>"
                act.headings[name] = Heading(sender, " ".join(chance.sample(words, 6)))
                waiting += [(name, verdict)] * (verdict != "unsure")
            moment = now - 365 * 86_400 * (1 - (turn + 1) / rounds)
            with mock.patch("time.time", return_value=moment):
                record(act, spam_filter, warn=_fail)
    return rounds


def _fail(text):
    raise AssertionError(text)
