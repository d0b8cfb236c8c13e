"""HTML as a mail reader shows it."""

from spamfilter.message.markup.reader import Page, read_html

__all__ = ["Page", "read_html"]
