"""Mail for the review list, which a model of `make_mail`'s messages knows nothing of."""

import random

from tests.support.mail import WORDS


def make_unsure(subject, copy=0, body=None, headers=""):
    """Return a message of made-up words. Those with one subject are near-copies of each other."""
    chance = random.Random(subject)
    made_up = ["".join(chance.choices("bdfgjkqvwxz", k=7)) for _ in range(40)]
    name = made_up.pop()
    body = body or " ".join([*made_up, *(chance.choice(each.split()) for each in WORDS.values())])
    return (
        f"From: {name.title()} <{name}@{name}.example>\n"
        f"Subject: {subject}\n"
        f"Message-ID: <{copy}@{name}.example>\n"
        f"{headers}\n{body} {copy}\n"
    ).encode()
