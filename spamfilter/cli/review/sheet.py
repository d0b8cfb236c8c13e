"""One message as the screen shows it: who sent it, what it says, and the reasons.

Mail reaches a widget only inside a `Text`, in which brackets are not markup.
"""

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from spamfilter.accounts.answers.review import Question
from spamfilter.cli.review import colours
from spamfilter.cli.review.page import Marked, Page
from spamfilter.cli.review.wording import chance, sender_address, sender_name, subject_of, why_asked
from spamfilter.results import LABELS, Clue
from spamfilter.system.display import printable


class Sheet(Vertical):
    _shown: tuple[object, ...] = ()

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        with VerticalScroll(id="letter", can_focus=False):
            yield Static(id="headers")
            yield Static(id="body")
        with Vertical(id="reasons"):
            yield Static(id="summary")
            yield Static(id="clues")

    def show(self, question: Question, page: Page | str) -> None:
        """A text in place of the page says why there is none."""
        title = Text(why_asked(question), f"bold {colours.OF[question.concern]}")
        if odds := chance(question):
            title = Text.assemble(title, (f" · {odds} chance of spam", colours.INK))
        self.border_title = Text.assemble(" ", title, " ")
        shown = question.identity, question.sender, page
        if shown == self._shown:
            return
        if shown[:1] != self._shown[:1]:
            self.query_one("#letter").scroll_home(animate=False, immediate=True)
        self._shown = shown
        subject, files = Text(subject_of(question)), Text()
        texts: dict[str, Text | Table] = dict.fromkeys(("headers", "summary", "clues"), Text())
        if isinstance(page, str):
            texts["body"] = Text(printable(page), colours.FAINT)
        else:
            subject, files = _marked(page.subject) or subject, Text(page.files)
            texts["headers"] = _headers({name: Text(each) for name, each in page.headers.items()})
            texts["body"] = _marked(page.body) or Text("This message has no text.", colours.FAINT)
            texts["summary"], texts["clues"] = Text(page.summary), _clues(page)
        subject.stylize("bold")
        texts["heading"] = _headers({"From": _sender(question), "Subject": subject, "Files": files})
        for name, text in texts.items():
            self.query_one(f"#{name}", Static).update(text)


def _sender(question: Question) -> Text:
    """The address comes first, so that no name can pose as it or push it out of sight."""
    address, name = sender_address(question), sender_name(question)
    return Text.assemble(address, ("" if name == address else f"  {name}", colours.FAINT))


def _marked(marked: Marked) -> Text:
    text = Text(marked.text)
    for start, end, label in marked.marks:
        text.stylize(colours.MARKS[label], start, end)
    return text


def _headers(values: dict[str, Text]) -> Text:
    return Text("\n").join(
        Text.assemble((f"{name:<9}", colours.FAINT), value)
        for name, value in values.items()
        if value
    )


def _clues(page: Page) -> Table:
    table = Table.grid(expand=True, padding=(0, 2))
    columns = []
    for label in LABELS:
        lines = [_clue(clue, colours.OF[label]) for clue in page.clues[label]]
        columns.append(Text("\n").join([Text(f"Clues for {label}", colours.FAINT), *lines]))
        # A fact is a sentence, and its column may take room that the other does not need.
        table.add_column(ratio=max(line.cell_len for line in columns[-1].split()), no_wrap=True)
    table.add_row(*columns)
    return table


def _clue(clue: Clue, colour: str) -> Text:
    weight = (f"{clue.log_odds:+.2f} ", colour)
    field = "" if clue.field in ("wording", "facts") else f"  {clue.field}"
    return Text.assemble(weight, clue.text, (field, colours.FAINT))
