"""The keys, in a line and on a page."""

from spamfilter.cli.review.colours import HAM, MARKS, SPAM

KEYS = (
    f"[b {HAM}]h[/] ham  [b {SPAM}]s[/] spam  [b $primary]space[/] skip  [b $primary]u[/] undo  "
    "[b $primary]a[/] allow  [b $primary]/[/] search  [b $primary]w[/] why  "
    "[b $primary]?[/] help  [b $primary]q[/] quit"
)
_MEANINGS = {
    "h": "Ham: learn it as good mail, and bring it to the inbox",
    "s": "Spam: learn it as spam, and move it to Junk",
    "a": "Ham, and allow its sender from now on",
    "u": "Undo the last answer, and then the one before",
    "space": "Skip it for now",
    "↑ ↓ k j": "Move in the list; Home and End go to its ends",
    "PgDn PgUp": "Scroll the message; so do Enter and b",
    "w": "Show or hide the clues",
    "/": "Search senders and subjects; Esc ends the search",
    "q": "Quit, once every answer is saved",
}
_NOTES = f"""
The words that weighed most are marked as [{MARKS["ham"]}]ham[/] or [{MARKS["spam"]}]spam[/].
A link is followed by where it leads, as in <example.org>.
Nothing is fetched from the web, and no mail is marked as read.

[$faint]Press any key.[/]"""
_LINES = (f"[b $primary]{key:<11}[/]{meaning}\n" for key, meaning in _MEANINGS.items())
HELP = "".join([*_LINES, _NOTES])
