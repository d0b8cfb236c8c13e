"""`undo`: what it takes back stays taken back, and what a person has done since stands."""

import itertools
import os
import pty
import shutil
import subprocess

import pytest

from spamfilter import SpamFilter
from spamfilter.accounts.rounds.rules import JUNK_DAYS
from spamfilter.errors import ConfigError, MailboxError
from spamfilter.results import Training
from tests.support.faults import crashes
from tests.support.folders import command, deliver, refile, snapshot
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.person import HAM, SPAM, UNSURE
from tests.support.programs import SPAMFILTER
from tests.support.sorted_mail import history

OTHER = make_mail("spam", 901)


@pytest.fixture
def train(tmp_path):
    def run(option, *messages):
        file = tmp_path / f"lesson{len(list(tmp_path.glob('lesson*')))}"
        file.write_bytes(as_mbox(messages))
        command(*option.split(), file)
        return file

    return run


def last_act():
    return history("--limit", 1)[0]["act"]


@pytest.mark.parametrize("is_followed", [True, False], ids=["run", "filter"])
def test_mail_comes_back_and_stays_and_teaches_nothing(make_sorted, kind, is_followed, pass_days):
    mail = make_sorted(kind, is_followed)
    mail.deliver(SPAM, HAM, OTHER)
    mail.sort()
    assert "Took back 0 labels and 2 moves." in command("undo")
    for days in (0, 10):
        pass_days(days)
        mail.sort()
        assert [mail.places(raw) for raw in (SPAM, HAM, OTHER)] == [["inbox"]] * 3
        assert mail.held(SPAM) is None
    if is_followed:
        mail.drag(SPAM, mail.inbox, mail.junk)
        mail.sort()
        assert mail.held(SPAM) == "firm spam"


@pytest.mark.parametrize("is_followed", [True, False], ids=["run", "filter"])
def test_what_a_person_did_since_stands(make_sorted, kind, is_followed, train):
    mail = make_sorted(kind, is_followed)
    rescued, copied, deleted, confirmed, untouched = messages = make_many("spam", 5, 900)
    mail.deliver(*messages)
    mail.sort()
    act = last_act()
    mail.drag(rescued, mail.junk, mail.inbox)
    mail.deliver(copied)
    mail.remove(deleted, mail.junk)
    train("train --spam", confirmed)
    said = command("undo", act)
    assert "and 1 move." in said and "Left 4 alone" in said
    expected = [["inbox"], ["inbox", "junk"], [], ["junk"], ["inbox"]]
    assert list(map(mail.places, messages)) == expected
    mail.sort()
    assert mail.held(rescued) == ("firm ham" if is_followed else None)
    assert (mail.held(confirmed), mail.held(untouched)) == ("firm spam", None)


def test_both_copies_of_one_message_come_back(make_sorted):
    mail = make_sorted("maildir")
    mail.deliver(SPAM, SPAM)
    mail.sort()
    command("undo")
    mail.sort()
    assert mail.places(SPAM) == ["inbox", "inbox"]


def test_each_call_goes_one_training_further_back(each_home, train):
    def counts():
        with SpamFilter() as spam_filter:
            return spam_filter.status()[:2]

    train("train --ham", *make_many("ham", 300))
    train("train --spam", *make_many("spam", 30))
    train("train --spam", *make_many("ham", 3))
    assert "changed 3 labels" in command("undo", "--dry-run")
    for expected in [(297, 33), (300, 30), (300, 0)]:
        assert counts() == expected
        command("undo")
    assert counts() == (0, 0)
    with pytest.raises(ConfigError, match="nothing to undo"):
        command("undo")
    with pytest.raises(ConfigError, match="undone already"):
        command("undo", 1)
    with pytest.raises(ConfigError, match="itself an undo"):
        command("undo", last_act())


def test_on_a_terminal_it_asks_first(person):
    deliver(person.archive, HAM)
    person.run()
    keyboard, terminal = pty.openpty()
    for reply, held in ((b"n\n", "assumed ham"), (b"y\n", None)):
        os.write(keyboard, reply)
        said = subprocess.check_output([SPAMFILTER, "undo"], stdin=terminal, timeout=60)
        assert b"run, changed 1 label and moved 0 messages.\nUndo it?" in said
        assert person.held(HAM) == held
    os.close(keyboard)
    os.close(terminal)


def test_an_undone_rescue_is_neither_learned_again_nor_junked(person, train):
    file = refile(next((person.junk / "cur").iterdir()), person.inbox, "S")
    raw = file.read_bytes()
    person.run()
    assert person.held(raw) == "firm ham"
    command("undo")
    train("train --ham", HAM)
    for _ in range(2):
        assert person.run().training.relabelled == 0
    assert file.exists() and person.held(raw) == "assumed spam"


def test_undone_lessons_of_a_round_stay_undone_in_a_new_model(person, home):
    deliver(person.archive, HAM)
    person.run()
    command("undo")
    assert person.run().training == Training()
    (home / "model.sqlite").unlink()
    assert person.run().training.new == 120
    assert person.held(HAM) is None


def test_a_mistaken_training_and_the_move_that_followed(person, train):
    file = deliver(person.inbox, UNSURE, "S")
    person.run()
    train("train --spam", UNSURE)
    person.run()
    assert person.find(file, person.junk)
    command("undo")
    person.run()
    assert file.exists() and person.held(UNSURE) == "firm spam"
    command("undo")
    person.run()
    assert file.exists() and person.held(UNSURE) is None


def test_a_label_that_rested_on_the_move_goes_with_it(person, pass_days):
    file = deliver(person.inbox, SPAM)
    person.run()
    act = last_act()
    pass_days(JUNK_DAYS)
    person.run()
    assert person.held(SPAM) == "assumed spam"
    command("undo", act)
    person.run()
    assert file.exists() and person.held(SPAM) is None


def test_a_label_that_was_confirmed_since_stands(person, train):
    file = deliver(person.inbox, UNSURE)
    person.sync()
    train("train --firm --spam", UNSURE, SPAM, OTHER, HAM)
    act = last_act()
    refile(file, person.junk)
    person.sync()
    train("forget", SPAM)
    train("train --spam", SPAM)
    person.train(ham=[HAM])
    assert "Left 3 alone" in command("undo", act)
    held = list(map(person.held, (UNSURE, SPAM, OTHER, HAM)))
    assert held == ["firm spam", "firm spam", None, "firm ham"]


def test_what_was_forgotten_is_learned_again_if_its_mail_is_there(person, train):
    train("train --spam", SPAM)
    train("train --spam", OTHER)
    file = train("forget", SPAM, OTHER)
    file.write_bytes(as_mbox([OTHER]))
    assert "Could not learn 1 message again" in command("undo")
    assert (person.held(SPAM), person.held(OTHER)) == (None, "firm spam")


def test_a_model_that_was_imported_since_is_left_alone(person, train, tmp_path):
    train("train --spam", SPAM)
    command("export", tmp_path / "backup")
    command("import", tmp_path / "backup", "--replace")
    assert "Left 1 label alone: the model has been replaced since." in command("undo")
    assert person.held(SPAM) == "firm spam"


def test_a_users_training_is_undone_only_in_their_name(person, train):
    train("train --spam", SPAM)
    train("train --user ann --ham", SPAM)
    command("undo")
    with SpamFilter(user="ann") as anns:
        assert (person.held(SPAM), anns.status().ham) == (None, 1)
        command("undo", "--user", "ann")
        assert anns.status().ham == 0


def test_a_missing_folder_changes_nothing_and_the_act_can_be_undone_later(person, tmp_path):
    file = deliver(person.inbox, SPAM)
    deliver(person.archive, HAM)
    person.run()
    shutil.move(person.junk, tmp_path / "away")
    before = snapshot(person.inbox)
    with pytest.raises(MailboxError, match="Junk"):
        command("undo")
    assert snapshot(person.inbox) == before and person.held(HAM)
    shutil.move(tmp_path / "away", person.junk)
    assert "1 label and 1 move" in command("undo")
    assert file.exists()


@pytest.mark.parametrize(
    ("kind", "is_followed"), [("maildir", True), ("mbox", True), ("mbox", False)]
)
def test_a_round_after_a_crash_finds_each_message_once(make_sorted, kind, is_followed):
    mail = make_sorted(kind, is_followed)
    for step in itertools.count(0, 3):
        pair = make_many("spam", 2, 1000 + 2 * step)
        mail.deliver(*pair)
        mail.sort()
        act = last_act()
        if not crashes(step, command, "undo"):
            break
        mail.sort()
        assert [len(mail.places(raw)) for raw in pair] == [1, 1]
        command("undo", act)
        mail.sort()
        assert [(mail.places(raw), mail.held(raw)) for raw in pair] == [(["inbox"], None)] * 2
    assert step > 5
