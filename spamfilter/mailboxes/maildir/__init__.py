"""Maildir: a file for each message. Files are renamed, never edited."""

from spamfilter.mailboxes.maildir.folder import Maildir, is_in_maildir, is_maildir, read_named

__all__ = ["Maildir", "is_in_maildir", "is_maildir", "read_named"]
