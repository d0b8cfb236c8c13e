"""Time the review screen in a real terminal, with 1,000 messages waiting in a Maildir.

Each time runs until tmux shows the result, and includes the two calls of tmux that it takes.
"""

import random
import re
import statistics
import time
from pathlib import Path

from tests.support.folders import command, deliver
from tests.support.mail import make_many
from tests.support.person import Person
from tests.support.terminal import Terminal
from tests.support.unsure import make_unsure

WAITING, OPENINGS, KEYS = 1000, 5, 30
# As fast as a person goes who only reads the subjects.
PAUSE_SECONDS = 0.3
POLL_SECONDS = 0.004


def _newsletter(number: int) -> bytes:
    """Return about 20 KB of HTML with 5 KB of text, whose words the model has not met."""
    chance = random.Random(number)
    words = ["".join(chance.choices("bdfgjkqvwxz", k=6)) for _ in range(720)]
    cell = '<tr><td style="{}"><p>{} <a href="https://x.example/">{}</a></p></td></tr>'
    rows = (
        cell.format("padding:4px;" * 25, " ".join(words[at : at + 17]), words[at + 17])
        for at in range(0, len(words), 18)
    )
    body = f"<table>{''.join(rows)}</table>"
    return make_unsure(f"Issue {number}.", body=body, headers="Content-Type: text/html\n")


def _seconds(terminal: Terminal, key: str) -> float:
    """Time a key until another message is shown, with its reasons."""
    before = re.search(r"Subject  Issue \d+\.", terminal.text())[0]
    start = time.perf_counter()
    terminal.press(key)
    terminal.wait_for("Subject  Issue", "<x.example>", without=before, pause=POLL_SECONDS)
    elapsed = time.perf_counter() - start
    time.sleep(PAUSE_SECONDS)
    return elapsed


def run(scratch: Path, corpora: Path) -> None:
    person = Person(scratch, scratch / "review-home")
    person.train(ham=make_many("ham", 1000, 100), spam=make_many("spam", 1000, 100))
    for number in range(WAITING):
        deliver(person.inbox, _newsletter(number))
    person.run()
    # So that answers leave the list long, and all of it is scored again after each.
    (person.home / "config.toml").write_text("ham_cutoff = 0.0\nspam_cutoff = 1.0\n")
    assert command("review", "--home", person.home).count("\nunsure") == WAITING
    for size in ((80, 24), (180, 50)):
        print(f"{size[0]} by {size[1]}, {len(person.questions()):,} waiting")
        with Terminal(*size) as terminal:
            openings = []
            for number in range(OPENINGS):
                if number:
                    terminal.press("q")
                    terminal.wait_for("status 0")
                start = time.perf_counter()
                terminal.review(person.home)
                terminal.wait_for("Subject  Issue", "<x.example>", pause=POLL_SECONDS)
                openings.append(time.perf_counter() - start)
            print(
                f"  open    {statistics.median(openings):.3f} s (median of {OPENINGS}; target 1 s)"
            )
            for name, keys in (("skip", ["Space"]), ("answer", "hs"), ("undo", "u")):
                times = [_seconds(terminal, keys[at % len(keys)]) for at in range(KEYS)]
                figures = f"median of {KEYS}; slowest {max(times):.3f} s; target 0.1 s"
                print(f"  {name:<7} {statistics.median(times):.3f} s ({figures})", flush=True)
            terminal.press("q")
            terminal.wait_for("status 0")
