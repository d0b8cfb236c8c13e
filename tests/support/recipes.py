"""Mail that tries a recipe, and a way to see what became of it."""

import re

from tests.support.mail import make_mail

FORGERY = b"X-Spamfilter: spam; probability=1.0000\nX-Spam-Flag: YES\nx-spam-flag: YES\n"

HAM = make_mail("ham", 1000)
SPAM = make_mail("spam", 1000)
UNSURE = b"Subject: zyx\n\nwvu\n"
FORGED = FORGERY + make_mail("ham", 1001)
# Good mail that holds another message, stamp and all.
FORWARDED = (
    make_mail("ham", 1002).replace(
        b"\n\n", b"\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=cut\n\n--cut\n\n"
    )
    + b"--cut\nContent-Type: message/rfc822\n\n"
    + FORGERY
    + make_mail("ham", 1003)
    + b"--cut--\n"
)

# Each message, its verdict and its folder.
CASES = {
    "ham": (HAM, "ham", "INBOX"),
    "spam": (SPAM, "spam", "Junk"),
    "unsure": (UNSURE, "unsure", "INBOX"),
    "forged": (FORGED, "ham", "INBOX"),
    "forwarded": (FORWARDED, "ham", "INBOX"),
}


def stored(maildir):
    """Return (folder, message) for all the mail in a Maildir and its Junk folder."""
    return [
        (name, file.read_bytes())
        for name, folder in (("INBOX", maildir), ("Junk", maildir / ".Junk"))
        for place in ("new", "cur")
        for file in sorted(folder.glob(f"{place}/*"))
    ]


def stamps(raw):
    """Return the first word of each stamp header, such as ["spam", "YES"]."""
    head = re.split(rb"\n\r?\n", raw)[0].decode("latin-1")
    return re.findall(r"(?im)^X-Spam(?:filter|-Flag) *: *(\w+)", head)


def assert_delivered(found, raw, verdict, folder):
    """Check for one whole copy of `raw`, in `folder`, with no stamp but that of `verdict`."""
    ((found_in, copy),) = found
    assert found_in == folder
    assert stamps(copy) == {None: [], "spam": ["spam", "YES"]}.get(verdict, [verdict])
    assert raw.removeprefix(FORGERY) in copy
