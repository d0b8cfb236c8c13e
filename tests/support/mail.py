"""Generated mail for tests, and the public sets as lists."""

import random
from email.utils import formatdate

WORDS = {
    "ham": "meeting agenda patch review lunch schedule draft minutes budget kernel garden "
    "tomorrow thanks attached notes question branch release weekend train report",
    "spam": "winner prize casino pills cheap bonus unsubscribe million offer guaranteed loan "
    "click exclusive jackpot discount urgent lottery miracle wealth claim free",
}
COMMON = "the and you for with this that have from your our will are not can all about"


def make_mail(label, number):
    """Return a message that is plainly ham or spam, and differs for each number."""
    chance = random.Random(f"{label}{number}")
    words = WORDS[label].split()
    domain = {"ham": "team.example.org", "spam": "deals.example.net"}[label]
    body = "\n".join(" ".join(chance.choices(words + COMMON.split(), k=10)) for _ in range(8))
    return (
        f"From: {chance.choice(words)}@{domain}\n"
        "To: inbox@example.com\n"
        f"Subject: {' '.join(chance.sample(words, 4))}\n"
        f"Date: {formatdate(1_700_000_000 + 3600 * number, usegmt=True)}\n"
        f"Message-ID: <{chance.getrandbits(64):x}@{domain}>\n"
        f"\n{body}\n"
    ).encode()


def make_many(label, count, start=0):
    return [make_mail(label, number) for number in range(start, start + count)]


def as_mbox(messages):
    """Join messages as procmail would, keeping a separator line that one already has."""
    separator = b"From sender@example.com Mon Jan  1 00:00:00 2024\n"
    return b"".join(
        (b"" if raw.startswith(b"From ") else separator)
        + raw.replace(b"\nFrom ", b"\n>From ")
        + (b"\n" if raw.endswith(b"\n") else b"\n\n")
        for raw in messages
    )


def read_set(folder):
    """Return a public set as (label, message) pairs in arrival order."""
    lines = (line.split() for line in (folder / "index").read_text().splitlines())
    return [(label, (folder / path).read_bytes()) for label, path in lines]
