"""Sort a message's headers by what they are used for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import Literal, TypeAlias

from spamfilter.message.headers import STANDARD_HEADERS
from spamfilter.message.memo import Memo

Use: TypeAlias = Literal[
    "received", "senders", "addresses", "subjects", "others", "name only", "ignored", "layout"
]
Uses: TypeAlias = defaultdict[Use, list[bytes]]
"""The values of the headers for each use. Under "layout" are names, and not values."""

# More than real mail has, once the added headers are left out. The rest is then padding.
_MAX_OTHER_HEADERS = 64
_MAX_LAYOUT_BYTES = 800

# Mailboxes, mail readers, other filters and the last step of delivery add these. They give the
# label away in training, and are absent or forged when a message is scored.
_ADDED_HEADER = re.compile(
    rb"""(?:x-)?(?:status|content-length|lines|return-path|delivered-to|delivery-date|keywords
        |(?:original|apparently|resolved|rcpt)-to|envelope-.*|uidl?|label|imap.*|sieve.*)
    # Mailboxes and mail readers.
    |x-(?:mozilla|evolution|kmail|account-key|identity-key|folder|tuid|offlineimap|getmail|fetchmail
        |claws|sylpheed|pop(?:3|file|\b)|vm-|gnus-mail|mutt|dovecot|cyrus|procmail).*
    # Providers. Microsoft's and Google's also come from senders, but nothing tells which.
    |x-(?:gm-|gmail|ms-(?:exchange|office365|(?:public)?traffic|user)|eop|forefront|sid-
        |message-(?:delivery|info)|incoming|yahoofiltered|ymailisg|icl-|clx-|me-(?:vs|cm|csa)
        |ui-(?:filter|inbound)|apple-(?:content|mail-remote|action|movetofolder)).*
    # Filters and scanners.
    |x-(?:bogo|crm114|razor|pyzor|dcc|amavis|(?:anti-?)?virus|scanned|greylist|sa-exim|barracuda
        |asg-|proofpoint|mimecast|ironport|sophos|tm-as|klms|kse-|eset|brightmail|canit|ctch|cnfs
        |hashcash|text-classification|quarantine|vr-|cmae|pmx|assp|purgate|rbl|dnsbl|sa-|scanner
        |acl-warn|gbudb|messagesniffer|declude|mdav|mailcleaner|tmase|bitdefender|clamav|feas-|fe-
        |authority-analysis|recommended-action|filter-(?:id|label)|policyd|halon|vade).*
    # A filter's copy of the subject that it tagged.
    |(?:x-|old-).*subject
    |(?!x-report-).*(?:spam|junk|bayes|mailscanner|phish|-scl\b|-score\b).*""",
    re.VERBOSE,
)
# Signatures, dates and serial numbers differ in every message. Thread-Topic repeats the subject.
_OPAQUE_HEADER = re.compile(
    rb".*(?:date|time|signature|encrypted|message-state|smtp-source|thread-index|x-face)"
    rb"|arc-.*|x-ymail-osg|autocrypt|thread-topic"
)
_NAMED: dict[bytes, Use] = {
    b"received": "received",
    b"from": "senders",
    b"subject": "subjects",
    **dict.fromkeys([b"to", b"cc", b"reply-to", b"sender"], "addresses"),
}


def _use(name: bytes) -> Use:
    if _ADDED_HEADER.fullmatch(name):
        return "ignored"
    return "name only" if _OPAQUE_HEADER.fullmatch(name) else _NAMED.get(name, "others")


_USES = Memo(_use)


def sort_headers(names: list[bytes], values: list[bytes]) -> Uses:
    uses = _sorted(names, values)
    if (
        len(uses["others"]) > _MAX_OTHER_HEADERS
        or len(b" ".join(uses["layout"])) > _MAX_LAYOUT_BYTES
    ):
        is_standard = [name in STANDARD_HEADERS for name in names]
        return _sorted(compress(names, is_standard), compress(values, is_standard))
    return uses


def _sorted(names: Iterable[bytes], values: Iterable[bytes]) -> Uses:
    uses: Uses = defaultdict(list)
    layout = uses["layout"]
    for name, value in zip(names, values, strict=True):
        use = _USES[name]
        uses[use].append(value)
        # Whether there is a Received header at all depends on where the filter runs.
        if use != "ignored" and use != "received":
            layout.append(name)
    return uses
