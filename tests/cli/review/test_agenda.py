from hypothesis import given
from hypothesis import strategies as st

from spamfilter.accounts.answers.review import Question
from spamfilter.accounts.rounds.copies import Copy
from spamfilter.cli.review.agenda import Agenda


def questions(names):
    copies = (Copy(None, None, name, "inbox", 0, 0, identity=name.encode()) for name in names)
    return [Question("unsure", copy, sender=copy.key.upper()) for copy in copies]


def shown(agenda):
    return "".join(q.copy.key.upper() if q is agenda.current else q.copy.key for q in agenda.shown)


def test_only_what_lies_ahead_is_put_in_a_new_order():
    agenda = Agenda(questions("abcd"), set())
    agenda.go_to(1)
    agenda.update(questions("fdcba"))
    assert shown(agenda) == "aBfdc"


def test_the_question_being_read_drops_off_only_when_it_is_left():
    agenda = Agenda(questions("abcd"), set())
    agenda.go_to(1)
    agenda.update(questions("cd"))
    assert (shown(agenda), agenda.dropped) == ("Bcd", 1)
    agenda.go_to(1)
    assert (shown(agenda), agenda.dropped) == ("Cd", 2)


def test_an_answer_that_is_yet_to_be_saved_keeps_its_question_off_until_it_is_undone():
    agenda = Agenda(questions("abc"), {b"c"})
    first = agenda.current
    agenda.take(first)
    agenda.update(questions("abc"))
    agenda.search("b")
    assert shown(agenda) == "B"
    agenda.put_back(first)
    assert (shown(agenda), agenda.is_searched) == ("Ab", False)


NAMES = st.lists(st.sampled_from("abcdf"), unique=True)


@given(NAMES, st.lists(NAMES | st.integers(0, 5) | st.sampled_from(["take", "undo", "a", ""])))
def test_no_change_in_the_background_moves_the_cursor_or_doubles_a_question(start, steps):
    agenda, taken = Agenda(questions(start), set()), []
    for step in steps:
        before = agenda.current
        if isinstance(step, list):
            agenda.update(questions(step))
            assert not before or agenda.current.identity == before.identity
        elif isinstance(step, int):
            agenda.go_to(step)
        elif step == "take" and before:
            agenda.take(before)
            taken.append(before)
        elif step == "undo" and taken:
            agenda.put_back(taken[-1])
            assert agenda.current is taken.pop()
        else:
            agenda.search(step)
        identities = [question.identity for question in agenda.listed + taken]
        assert len(set(identities)) == len(identities) and agenda.dropped >= 0
