"""Ways in which real training goes wrong, on lists of (label, message) pairs."""

import random
from collections import Counter
from functools import partial

from spamfilter.results import Lesson

OTHER = {"ham": "spam", "spam": "ham"}


def clean(spam_filter, mail):
    return spam_filter.teach(Lesson(raw, label) for label, raw in mail)


def misfiled(wrong, share, spam_filter, mail):
    chance = random.Random(1)
    moved = [
        (OTHER[label] if label == wrong and chance.random() < share else label, raw)
        for label, raw in mail
    ]
    return clean(spam_filter, moved)


def wrong_corrections(wrong, spam_filter, mail):
    """They are of the latest mail, which has not been learned, as a person's would be."""
    latest = random.Random(2).sample([raw for label, raw in mail if label == wrong][-100:], 20)
    clean(spam_filter, [pair for pair in mail if pair[1] not in latest])
    for raw in latest:
        spam_filter.learn(**{OTHER[wrong]: [raw]})


def marked_junk(mark, spam_filter, mail):
    clean(spam_filter, [(label, mark(raw) if label == "spam" else raw) for label, raw in mail])


def tagged(raw):
    return (b"\n" + raw).replace(b"\nSubject:", b"\nSubject: ***SPAM***", 1)[1:]


def wrapped(raw):
    """Put a message in a report, as SpamAssassin's report_safe does."""
    return (
        b"From: sender@example.net\nSubject: *****SPAM*****\nX-Spam-Flag: YES\n"
        b"X-Spam-Checker-Version: SpamAssassin 4.0.0\nMIME-Version: 1.0\n"
        b'Content-Type: multipart/mixed; boundary="----------=_REPORT"\n\n'
        b"------------=_REPORT\nContent-Type: text/plain\n\n"
        b"Spam detection software has identified this message as possible spam.\n\n"
        b"------------=_REPORT\nContent-Type: message/rfc822; x-spam-type=original\n"
        b"Content-Description: original message before SpamAssassin\n\n"
        b"%s\n------------=_REPORT--\n" % raw
    )


TRAININGS = {
    "Clean": clean,
    "One spam in 20 filed as ham": partial(misfiled, "spam", 0.05),
    "One ham in 100 filed as spam": partial(misfiled, "ham", 0.01),
    "20 spam taught as ham, one by one": partial(wrong_corrections, "spam"),
    "20 ham taught as spam, one by one": partial(wrong_corrections, "ham"),
    "Junk with tagged subjects": partial(marked_junk, tagged),
    "Junk in SpamAssassin's reports": partial(marked_junk, wrapped),
}


def outcome(spam_filter, mail):
    """Return the share of spam caught, how many ham were called spam, and the share called ham."""
    results = spam_filter.classify_many(raw for _, raw in mail)
    seen = Counter((label, each.verdict) for (label, _), each in zip(mail, results, strict=True))
    sizes = Counter(label for label, _ in mail)
    return (
        seen["spam", "spam"] / sizes["spam"],
        seen["ham", "spam"],
        seen["ham", "ham"] / sizes["ham"],
    )
