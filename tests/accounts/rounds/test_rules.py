"""What is a label, and what is not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilter import SpamFilter
from spamfilter.accounts.rounds.rules import HAM_DAYS, JUNK_DAYS, RULES
from spamfilter.results import Training
from tests.support.folders import command, deliver, make_maildir, refile
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.person import HAM, SPAM, UNSURE, Person, key_of, stamped
from tests.support.snippets import ROOT

LONG = 60


def test_the_docs_print_the_table():
    rows = "".join(f"| `{rule.name}` | {rule.happened} | {rule.result} |\n" for rule in RULES)
    assert f"|---|---|---|\n{rows}\n" in (ROOT / "docs/folders.md").read_text()


def test_the_sample_mail_gets_each_verdict(person):
    with SpamFilter() as spam_filter:
        verdicts = [spam_filter.classify(raw).verdict for raw in (HAM, UNSURE, SPAM)]
    assert verdicts == ["ham", "unsure", "spam"]


@pytest.mark.parametrize("flags", [None, "S"])
def test_only_what_scores_as_ham_is_learned_from_an_inbox(person, pass_days, flags):
    files = [deliver(person.inbox, raw, flags) for raw in (HAM, UNSURE, SPAM)]
    assert person.sync().waiting == 3
    files = [refile(file, flags="S") for file in files]
    pass_days(HAM_DAYS - 0.1)
    assert person.sync().training == Training()
    pass_days(LONG)
    person.sync()
    assert [person.held(raw) for raw in (HAM, UNSURE, SPAM)] == ["assumed ham", None, None]
    assert person.questions() == [("unsure", key_of(file)) for file in files[1:]]


def test_what_is_deleted_while_it_waits_teaches_nothing(person, pass_days):
    first, second = deliver(person.inbox, HAM), deliver(person.junk, SPAM)
    person.sync()
    refile(first, person.trash, "S")
    refile(second, flags="ST")
    pass_days(LONG)
    assert person.sync().training == Training()


def test_deleting_learned_mail_changes_nothing(person):
    for file in (person.junk / "cur").iterdir():
        file.unlink()
    assert person.sync().training == Training()
    assert person.held(make_mail("spam", 0)) == "assumed spam"


def test_junk_is_learned_when_we_are_sure_and_nobody_has_rescued_it(person, pass_days):
    good, unsure, _ = (deliver(person.junk, raw) for raw in (HAM, UNSURE, SPAM))
    person.sync()
    pass_days(JUNK_DAYS - 0.1)
    assert person.sync().waiting == 3
    pass_days(LONG)
    person.sync()
    assert [person.held(raw) for raw in (HAM, UNSURE, SPAM)] == [None, None, "assumed spam"]
    assert person.questions() == [("possibly good", key_of(good)), ("unsure", key_of(unsure))]


def test_a_move_across_is_firm_each_time(person):
    file = deliver(person.inbox, HAM)
    person.sync()
    for folder, held in [(person.junk, "firm spam"), (person.archive, "firm ham")] * 2:
        file = refile(file, folder)
        person.sync()
        assert person.held(HAM) == held


def test_a_move_by_way_of_trash_is_a_move(person):
    file = deliver(person.junk, SPAM)
    for folder in (person.trash, person.inbox):
        person.run()
        file = refile(file, folder)
    assert person.run().overturned == {"spam": 1}
    assert (person.held(SPAM), file.exists()) == ("firm ham", True)


@pytest.mark.parametrize("raw", [HAM, UNSURE], ids=["ham", "unsure"])
@pytest.mark.parametrize("met_in_inbox", [True, False])
def test_archiving_is_assumed_ham(person, raw, met_in_inbox):
    file = deliver(person.inbox, raw)
    if met_in_inbox:
        person.sync()
    refile(file, person.archive, "S")
    person.sync()
    assert person.held(raw) == "assumed ham"


def test_suspect_mail_that_a_rule_delivers_to_another_folder_is_not_archived(person, pass_days):
    for raw in (UNSURE, SPAM):
        deliver(person.archive, raw)
    person.sync()
    pass_days(LONG)
    assert person.sync().waiting == 2


@pytest.mark.parametrize("flag", ["R", "F"])
def test_an_answer_is_firm_ham_even_in_junk_until_it_is_junked_again(person, pass_days, flag):
    file = deliver(person.inbox, SPAM)
    person.run()
    file = refile(person.find(file, person.junk), flags=flag)
    person.run()
    pass_days(LONG)
    person.run()
    assert person.held(SPAM) == "firm ham"
    file = refile(file, person.inbox, flag)
    person.run()
    refile(file, person.junk, flag)
    for _ in range(2):
        person.run()
        assert person.held(SPAM) == "firm spam"


def test_keywords_are_labels_and_not_junk_is_never_moved(person):
    (person.inbox / "dovecot-keywords").write_text("0 $Junk\n1 $NotJunk\n")
    wanted = deliver(person.inbox, SPAM, "b")
    deliver(person.inbox, UNSURE, "a")
    disputed = deliver(person.inbox, make_mail("spam", 901), "ab")
    report = person.run()
    assert report.learned == {"ham": 1, "spam": 1}
    assert wanted.exists() and disputed.exists()


def test_a_sender_cannot_forge_an_answer_in_an_mbox(person, tmp_path):
    box = tmp_path / "spool"
    box.write_bytes(as_mbox(make_many("ham", 1)))
    command("sync", "--ham", box)
    box.write_bytes(as_mbox([b"X-Status: A\n" + SPAM, UNSURE]))
    assert person.sync().waiting == 2
    box.write_bytes(as_mbox([b"X-Status: A\n" + SPAM, b"X-Status: A\n" + UNSURE]))
    person.sync()
    assert (person.held(SPAM), person.held(UNSURE)) == (None, "firm ham")


@pytest.mark.parametrize("flags", [None, "S"])
def test_stamped_spam_that_no_rule_filed_is_no_rescue(person, pass_days, flags):
    deliver(person.inbox, stamped(SPAM, "spam"), flags)
    deliver(person.archive, stamped(HAM, "spam"), flags)
    assert not person.sync().overturned
    pass_days(LONG)
    assert person.sync().waiting == 2


@pytest.mark.parametrize(
    ("raw", "flags", "held"),
    [
        (stamped(UNSURE, "unsure"), "S", "firm spam"),
        (stamped(UNSURE, "unsure"), "", "assumed spam"),
        (UNSURE, "S", "assumed spam"),
        (HAM, "S", None),
        (UNSURE + b"X-Spamfilter: ham; probability=0.0001\n", "", None),
    ],
    ids=["stamped and read", "stamped", "read", "good", "stamp in the body"],
)
def test_mail_that_is_junked_before_a_round_meets_it(person, raw, flags, held):
    deliver(person.junk, raw, flags)
    person.sync()
    assert person.held(raw) == held


def test_a_copy_on_each_side_waits_for_one_to_go(person):
    original = deliver(person.inbox, HAM)
    person.sync()
    deliver(person.junk, HAM)
    assert (person.sync().on_both_sides, person.held(HAM)) == (1, None)
    refile(original, flags="T")
    person.sync()
    assert person.held(HAM) == "firm spam"


def test_spam_that_came_twice_is_not_rescued_by_emptying_junk(person, pass_days):
    first = deliver(person.inbox, SPAM)
    person.run()
    deliver(person.inbox, SPAM)
    person.run()
    pass_days(LONG)
    person.find(first, person.junk).unlink()
    person.run()
    assert person.held(SPAM) is None


def test_spam_that_comes_again_after_junk_was_emptied_is_no_rescue(person, pass_days):
    first = deliver(person.inbox, SPAM)
    person.run()
    person.find(first, person.junk).unlink()
    person.run()
    pass_days(2)
    second = deliver(person.inbox, SPAM)
    person.run()
    assert (person.held(SPAM), second.exists()) == (None, False)


@pytest.mark.parametrize("synced_first", [True, False])
def test_a_correction_by_train_stands_until_the_message_crosses(person, pass_days, synced_first):
    file = deliver(person.junk, SPAM, "S")
    if synced_first:
        person.sync()
    person.train(ham=[SPAM])
    pass_days(LONG)
    person.sync()
    assert person.held(SPAM) == "firm ham"
    for folder in (person.inbox, person.junk):
        file = refile(file, folder, "S")
        person.sync()
    assert person.held(SPAM) == "firm spam"


def test_a_newly_named_folder_outranks_assumed_labels_but_not_firm_ones(person, tmp_path):
    person.train(ham=[UNSURE, HAM])
    person.train(ham=[SPAM])
    command("sync", "--spam", make_maildir(tmp_path / "more", [UNSURE, SPAM]))
    assert (person.held(UNSURE), person.held(SPAM)) == ("assumed spam", "firm ham")


def test_a_second_accounts_unsorted_spam_is_not_found_as_ham(person, tmp_path):
    work = make_maildir(tmp_path / "work", [UNSURE])
    unread = [HAM, SPAM, UNSURE + b"more\n"]
    for raw in unread:
        deliver(work, raw)
    command("sync", "--ham", work)
    assert [person.held(raw) for raw in (UNSURE, *unread)] == [*["assumed ham"] * 2, None, None]


def test_empty_folders_still_come_to_teach_a_model(tmp_path, pass_days):
    inbox, junk = make_maildir(tmp_path / "Maildir"), make_maildir(tmp_path / "Maildir/.Junk")
    command("sync", "--ham", inbox, "--spam", junk)
    deliver(inbox, HAM)
    deliver(junk, SPAM)
    assert "Learned 0 new" in command("run")
    pass_days(HAM_DAYS)
    assert "Learned 2 new" in command("run")


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["inbox", "archive", "junk", "run"]))))
def test_after_any_moves_a_message_stays_put_and_no_label_contradicts_it(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("moves")
    person = Person(folder, folder / "home")
    files = [deliver(person.inbox, raw) for raw in make_many("ham", 3, 900)]
    person.run()
    for number, place in steps:
        if place == "run":
            person.run()
        else:
            files[number] = refile(files[number], getattr(person, place), "S")
    person.run()
    for file in files:
        assert (person.held(file.read_bytes()) == "firm spam") == (".Junk" in file.parts)
