"""How a question is put into words on the screen."""

from spamfilter.accounts.answers.review import Question
from spamfilter.system.display import printable

_PLACES = {"inbox": "the inbox", "archive": "an archive", "unsure": "Unsure", "junk": "Junk"}


def chance(question: Question) -> str:
    result = question.result
    if not result or result.reason:
        return ""
    percent = round(100 * result.probability)
    return {0: "<1%", 100: ">99%"}.get(percent, f"{percent}%")


def sender_address(question: Question) -> str:
    if question.sender is None:
        return "…"
    return printable(question.address) or ("(no single address)" if question.sender else "(none)")


def sender_name(question: Question) -> str:
    sender = printable(question.sender or "")
    name = sender.rpartition("<")[0].strip(' "') if question.address else sender
    return name or sender_address(question)


def subject_of(question: Question) -> str:
    return (printable(question.result.subject) or "(no subject)") if question.result else ""


def why_asked(question: Question) -> str:
    place = _PLACES[question.copy.place]
    if question.concern == "possibly good":
        return f"In {place}, but possibly good"
    if question.concern == "doubted":
        return f"Filed as {question.copy.label}, but doubted"
    if question.result and question.result.verdict == "spam":
        return f"In {place}, but possibly spam"
    return f"In {place}, and unsure"
