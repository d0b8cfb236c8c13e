"""An mbox file."""

from spamfilter.mailboxes.files import MailFile


class Mbox(MailFile):
    """An uncompressed mbox."""
