"""Someone with a Maildir that `init` has learned, and mail of each verdict to send them."""

from spamfilter import SpamFilter
from spamfilter.accounts.answers.review import review_list
from spamfilter.accounts.rounds.round import open_round
from spamfilter.message.identity import identity
from spamfilter.message.stamp import stamp
from spamfilter.results import Result
from tests.support.folders import command, make_maildir
from tests.support.mail import make_mail, make_many

LEARNED_EACH = 60
HAM, SPAM = make_mail("ham", 900), make_mail("spam", 900)
UNSURE = b"Subject: zebra\nMessage-ID: <1@elsewhere.example>\n\nquartz xylophone\n"


def stamped(raw, verdict):
    return stamp(raw, Result(verdict, 0.5, 0.0))


def key_of(file):
    return file.name.partition(":")[0]


class Person:
    def __init__(self, folder, home):
        self.home = home
        self.inbox = make_maildir(folder / "Maildir", make_many("ham", LEARNED_EACH))
        self.junk = make_maildir(self.inbox / ".Junk", make_many("spam", LEARNED_EACH))
        self.archive = make_maildir(self.inbox / ".Archive")
        self.trash = make_maildir(self.inbox / ".Trash")
        command("sync", "--home", home, *self.options())

    def options(self):
        return "--ham", self.inbox, "--ham", self.archive, "--spam", self.junk

    def sync(self):
        return self._round(sort=False)

    def run(self):
        return self._round(sort=True)

    def filter(self):
        return command("filter", self.inbox, "--move-spam-to", self.junk, "--home", self.home)

    def held(self, raw):
        """Say what the model holds of a message, such as "firm ham", or None."""
        with SpamFilter(self.home) as spam_filter:
            (learned,) = spam_filter.learned([identity(raw)])
        return learned and f"{learned.standing} {learned.label}"

    def train(self, **mail):
        with SpamFilter(self.home) as spam_filter:
            spam_filter.learn(**mail)

    def questions(self):
        with SpamFilter(self.home) as spam_filter:
            return [(each.concern, each.copy.key) for each in review_list(spam_filter)]

    def find(self, file, folder):
        """Return the file that a message has in another folder, or None."""
        return next(folder.glob(f"[cn][ue][rw]/{key_of(file)}*"), None)

    def _round(self, sort):
        with SpamFilter(self.home) as spam_filter, open_round(spam_filter) as round:
            return round.serve(sort=sort)
