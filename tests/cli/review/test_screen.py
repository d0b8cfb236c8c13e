"""The real command in a real terminal, at 80 by 24."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.answers.pending import pending_answers
from spamfilter.message.identity import identity
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import command, deliver, snapshot
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.person import HAM, Person
from tests.support.programs import spamfilter
from tests.support.unsure import make_unsure

OFFER, LETTER = make_unsure("Cruise"), make_unsure("Postcard")
SAVING = "to save"


def held(home, raw):
    with SpamFilter(home) as spam_filter:
        (learned,) = spam_filter.learned([identity(raw)])
    return learned and f"{learned.standing} {learned.label}"


def choose(terminal, subject):
    """Search, in one burst of keys, none of which may be taken for an answer."""
    terminal.press("/", subject, "Enter")
    terminal.wait_for("found", f"Subject  {subject}")


@contextmanager
def round_running(home):
    with open(home / "sync.lock", "ab") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        yield


def wait_until_saved(home):
    deadline = time.monotonic() + 60
    while pending_answers(str(home)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_sitting_on_dovecot(home, terminal):
    copies = [make_unsure("Cruise", number) for number in range(3)]
    with Dovecot() as server, server.client("me") as client:

        def folder(name):
            client.select_folder(name, readonly=True)
            found = client.fetch(client.search("UNSEEN"), ["BODY.PEEK[]"]).values()
            return {each[b"BODY[]"].replace(b"\r", b"") for each in found}

        for name, label in (("INBOX", "ham"), ("Junk", "spam")):
            for raw in make_many(label, 60):
                client.append(name, raw, [rb"\Seen"])
        home.mkdir()
        (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')
        command("sync", "--ham", server.url("me"), "--spam", server.url("me", "Junk"))
        client.append("Junk", HAM)
        for raw in (*copies, LETTER):
            client.append("INBOX", raw)
        command("run")
        source = json.loads(command("review", "--json").splitlines()[0])["source"]
        assert "looks like good mail" in command("explain", source)
        (home / "config.toml").unlink()

        terminal.review(home)
        terminal.wait_for("Password for")
        terminal.press(PASSWORD, "Enter")
        terminal.wait_for("1 of 5 waiting", "In Junk, but possibly good", "looks like good mail")
        terminal.press("h")
        terminal.wait_for("1 answered", without=SAVING)
        assert (folder("Junk"), held(home, HAM)) == (set(), "firm ham")
        assert folder("INBOX") == {HAM, LETTER, *copies}
        terminal.press("u")
        terminal.wait_for("Undone", "In Junk, but possibly good", without=SAVING)
        assert (folder("Junk"), held(home, HAM)) == ({HAM}, None)
        terminal.press("a")
        choose(terminal, "Cruise")
        terminal.press("s")
        terminal.wait_for("2 answered", "1 dropped off", without=SAVING)
        choose(terminal, "Postcard")
        terminal.wait_for("2 dropped off")
        terminal.press("q")
        terminal.wait_for("You taught 1 ham and 1 spam. Still waiting: 1.", "status 0")

        (junked,) = folder("Junk")
        assert junked in copies and held(home, junked) == "firm spam"
        assert folder("INBOX") == {HAM, LETTER, *copies} - {junked}
        assert HAM.split()[1].decode() in command("allow")


def test_mail_stays_text_and_looking_changes_and_fetches_nothing(person, terminal, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as web:
        link = f"http://127.0.0.1:{web.getsockname()[1]}/"
        tricks = "[b]x[/] [/no] \x1b]2;taken\x07\x1b[2J\u202e"
        page = f"<link rel=stylesheet href={link}><img src={link}><p>{tricks} [@click=app.quit]end"
        raw = make_unsure(tricks, body=page, headers=f"To: {tricks}\nContent-Type: text/html\n")
        deliver(person.junk, raw.replace(b"From: ", f'From: "{tricks}" '.encode()))
        person.run()
        before = snapshot(person.inbox)
        terminal.review(person.home)
        shown = terminal.wait_for("[@click=app.quit]end", "Subject  [b]x[/] [/no]  ]2;taken")
        assert "\u202e" not in shown
        assert "taken" not in terminal.tmux("display-message", "-p", "#{pane_title}")
        terminal.press("w", "?")
        terminal.wait_for("Press any key")
        terminal.press("s")
        terminal.wait_for("Clues for ham", "1 of 1 waiting", without="Press any key")
        terminal.press("q")
        terminal.wait_for("status 0")
        web.setblocking(False)
        with pytest.raises(BlockingIOError):
            web.accept()
    assert snapshot(person.inbox) == before
    assert command("review").replace("\n", "").isprintable()


def test_it_answers_keys_while_a_round_runs_and_shows_what_the_round_met(person, terminal):
    file = deliver(person.inbox, OFFER)
    person.run()
    terminal.review(person.home)
    terminal.wait_for("Cruise")
    with round_running(person.home):
        terminal.press("s")
        terminal.wait_for("Nothing needs your word", "1 to save")
        assert file.exists()
    terminal.wait_for("1 answered", without=SAVING)
    assert person.find(file, person.junk)
    deliver(person.junk, HAM)
    person.run()
    terminal.wait_for("In Junk, but possibly good")


@pytest.mark.parametrize("ending", ["q", "C-c", "C-q", "closed window", "kill", "kill of all"])
def test_no_ending_loses_an_answer(person, terminal, ending):
    files = deliver(person.junk, HAM), deliver(person.inbox, OFFER)
    person.run()
    terminal.review(person.home)
    terminal.wait_for("1 of 2")
    with round_running(person.home):
        screen, last_keys = terminal.process(), [ending] * (ending in ("q", "C-c", "C-q"))
        terminal.press("h", "s", *last_keys)
        terminal.wait_for("Saving" if last_keys else "2 to save")
        if ending == "closed window":
            terminal.close()
        elif not last_keys:
            workers = subprocess.check_output(["pgrep", "-P", str(screen)]).split()
            for process in [screen] if ending == "kill" else [*workers, screen]:
                os.kill(int(process), signal.SIGKILL)
    if ending == "kill of all":
        assert person.held(HAM) is None
        assert "Nothing needs your word" in command("review")
    wait_until_saved(person.home)
    assert (person.held(HAM), person.held(OFFER)) == ("firm ham", "firm spam")
    assert person.find(files[0], person.inbox).read_bytes() == HAM
    assert person.find(files[1], person.junk).read_bytes() == OFFER


def test_an_answer_outlasts_a_full_disk(tmp_path, home, terminal):
    inbox, junk = tmp_path / "inbox", tmp_path / "Junk"
    inbox.write_bytes(as_mbox(make_many("ham", 60)))
    junk.write_bytes(as_mbox(make_many("spam", 60)))
    command("sync", "--ham", inbox, "--spam", junk)
    inbox.write_bytes(as_mbox([*make_many("ham", 60), OFFER]))
    command("run")
    before = inbox.read_bytes(), junk.read_bytes()
    terminal.review(home, before="ulimit -f 64")
    terminal.wait_for("Subject  Cruise")
    terminal.press("s")
    terminal.wait_for("tried again")
    terminal.press("q")
    terminal.wait_for("status 1")
    assert (inbox.read_bytes(), junk.read_bytes()) == before
    terminal.review(home)
    terminal.wait_for("status 0")
    assert (held(home, OFFER), OFFER in inbox.read_bytes()) == ("firm spam", False)
    assert junk.read_bytes().count(OFFER) == 1


def test_an_undo_that_fails_is_told_again_at_the_end(tmp_path, home, server, terminal):
    person = Person(tmp_path, server.make_home(home))
    deliver(person.inbox, OFFER)
    person.run()
    terminal.review(home)
    terminal.wait_for("Subject  Cruise")
    terminal.press("s")
    terminal.wait_for("1 answered", without=SAVING)
    server.kill()
    terminal.press("u", "q")
    terminal.wait_for("Your answer was not undone", "status 1")


def test_a_store_that_cannot_be_opened_is_named(person, terminal):
    (person.home / "config.toml").write_text('store = "redis://:hunter2@127.0.0.1:port/0"\n')
    terminal.review(person.home)
    shown = terminal.wait_for("status 1")
    assert "redis://" in shown and "hunter2" not in shown


def test_without_a_terminal_it_prints_sources_that_are_paths(person):
    deliver(person.junk, make_mail("ham", 901))
    deliver(person.inbox, OFFER)
    person.run()
    _, first, second = spamfilter("review").stdout.decode().splitlines()
    assert first.startswith("possibly good") and second.startswith("unsure")
    command("train", "--spam", second.split()[-1])
    assert [json.loads(line)["source"] for line in command("review", "--json").splitlines()] == [
        first.split()[-1]
    ]


def test_no_other_command_loads_the_screen():
    program = "import sys, spamfilter.cli.commands; print({'textual', 'bs4'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"set()\n"
