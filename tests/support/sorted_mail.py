"""An inbox and its Junk folder, of any kind, in front of a trained model."""

import json

from spamfilter import SpamFilter
from spamfilter.accounts.answers.answering import answer
from spamfilter.accounts.answers.review import fetch_mail, review_list
from spamfilter.accounts.answers.undo import undo
from spamfilter.accounts.register import Account, save_accounts
from spamfilter.config import load_config
from spamfilter.mailboxes import Mail, open_mailbox
from spamfilter.message.identity import identity
from tests.support.folders import command, make_maildir
from tests.support.mail import make_many


def local_folders(folder, kind):
    """Make an empty inbox and Junk folder, of the kind "maildir" or "mbox"."""
    folder.mkdir(exist_ok=True)
    if kind == "maildir":
        return make_maildir(folder / "Maildir"), make_maildir(folder / "Maildir" / ".Junk")
    for name in ("inbox", "Junk"):
        (folder / name).touch()
    return folder / "inbox", folder / "Junk"


def history(*options):
    return list(map(json.loads, command("history", "--json", *options).splitlines()))


class SortedMail:
    """Unless it `is_followed`, `filter` does the sorting in place of `run`."""

    def __init__(self, home, inbox, junk, is_followed=True):
        self.home, self.inbox, self.junk = home, str(inbox), str(junk)
        with SpamFilter(home) as spam_filter:
            spam_filter.learn(make_many("ham", 30), make_many("spam", 30))
        self.sorting = ["filter", self.inbox, "--move-spam-to", self.junk, "--home", home]
        if is_followed:
            save_accounts(str(home), [Account("mine", self.inbox, self.junk)])
            self.sorting = ["run", "--home", home]
            self.sort()

    def sort(self):
        return command(*self.sorting)

    def open(self, path):
        return open_mailbox(path, str(self.home), load_config(str(self.home)))

    def deliver(self, *messages, to=None):
        with self.open(to or self.inbox) as mailbox:
            mailbox.append(Mail(raw, "") for raw in messages)

    def remove(self, raw, folder):
        with self.open(folder) as mailbox:
            mailbox.remove([m.key for m in mailbox.read() if identity(m.raw) == identity(raw)])

    def drag(self, raw, source, destination):
        self.deliver(raw, to=destination)
        self.remove(raw, source)

    def identities(self, path):
        with self.open(path) as mailbox:
            return [identity(mail.raw) for mail in mailbox.read()]

    def places(self, raw):
        """Name the folder of each copy of a message."""
        folders = {"inbox": self.inbox, "junk": self.junk}
        counts = {
            name: self.identities(path).count(identity(raw)) for name, path in folders.items()
        }
        return [name for name, count in counts.items() for _ in range(count)]

    def held(self, raw):
        with SpamFilter(self.home) as spam_filter:
            (learned,) = spam_filter.learned([identity(raw)])
        return learned and f"{learned.standing} {learned.label}"

    def question(self, raw):
        """Return the copy of a message that is on the review list, if it is."""
        with SpamFilter(self.home) as spam_filter:
            copies = [each.copy for each in review_list(spam_filter)]
        return next((copy for copy in copies if copy.identity == identity(raw)), None)

    def fetch(self, copy):
        with SpamFilter(self.home) as spam_filter:
            found, _ = fetch_mail(spam_filter, [copy])
        return [mail.raw for mail in found.values()]

    def answer(self, copy, label, raw):
        with SpamFilter(self.home) as spam_filter:
            return answer(spam_filter, copy, label, raw)

    def undo(self, act):
        with SpamFilter(self.home) as spam_filter:
            return undo(spam_filter, act)
