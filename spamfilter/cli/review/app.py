"""The review screen: what each key does, and what comes back from the background."""

import asyncio
import time
from collections.abc import Awaitable
from concurrent.futures import Future
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import events, work
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.widgets import Static

from spamfilter.accounts.answers.pending import Answer, Clerk, note_answer, pending_answers
from spamfilter.accounts.answers.review import Question, ReviewList
from spamfilter.cli.review import colours
from spamfilter.cli.review.agenda import Agenda
from spamfilter.cli.review.background import Background, Outcome
from spamfilter.cli.review.help import HELP, KEYS
from spamfilter.cli.review.page import Page, make_page
from spamfilter.cli.review.rows import Rows
from spamfilter.cli.review.sheet import Sheet
from spamfilter.cli.review.wording import subject_of
from spamfilter.errors import SpamfilterError
from spamfilter.results import Label
from spamfilter.system.display import printable

_LOOK_SECONDS = 2
_REDRAW_SECONDS = 0.5
_ALL_DONE = "[b]Nothing needs your word.[/]\n\n[$faint]Press q to quit.[/]"
_NO_MATCH = "[b]Nothing matches.[/]\n\n[$faint]Press Esc to see the whole list.[/]"
_PAGES_AHEAD = 3


class Review(App[None]):
    """`reader` reads and scores the mail, and `clerk` carries the answers out."""

    TITLE = "spamfilter review"
    CSS_PATH = "screen.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "short"), (32, "tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        ("h", "answer('ham')"),
        ("s", "answer('spam')"),
        ("a", "answer('ham', True)"),
        ("u", "undo"),
        ("space,n", "skip"),
        ("down,j", "move(1)"),
        ("up,k", "move(-1)"),
        ("home,g", "move(-1_000_000)"),
        ("end,G", "move(1_000_000)"),
        ("pagedown,enter,f", "turn_page(1)"),
        ("pageup,b", "turn_page(-1)"),
        ("w", "turn_clues"),
        ("slash", "search"),
        ("escape", "search('', False)"),
        ("question_mark", "help"),
        # Without the priority that Textual gives it, which would overtake an answer just before.
        ("q,ctrl+c,ctrl+q", "quit"),
    ]

    def __init__(
        self,
        home: str,
        questions: list[Question],
        reader: Background[ReviewList],
        clerk: Background[Clerk],
    ) -> None:
        super().__init__()
        self.register_theme(colours.THEME)
        self.theme = colours.THEME.name
        self._earlier = pending_answers(home)
        self.agenda = Agenda(questions, {answer.identity for answer in self._earlier})
        self.given: list[tuple[Question, Answer]] = []
        """The answers that stand, oldest first."""
        self.undos: dict[bytes, Future[str]] = {}
        """By identity, each undo that no answer has followed."""
        self._home, self._reader, self._clerk = home, reader, clerk
        self._pages: dict[bytes, Page | str] = {}
        self._fresh_pages: set[bytes] = set()
        self._pages_wanted, self._model_changed = asyncio.Event(), asyncio.Event()
        self._unfinished = 0
        self._has_more = True
        self._typed: str | None = None
        """The search, while it is being typed."""

    def compose(self) -> ComposeResult:
        yield Static(id="title")
        yield Container(Rows(), Sheet(), id="panes")
        yield Static(id="empty")
        yield Container(Static(HELP), id="help")
        yield Static(id="news")
        yield Static(KEYS, id="keys")

    def on_mount(self) -> None:
        self._show()
        self._keep_pages_ready()
        self._keep_list_scored()
        if self._earlier:
            self._follow(self._clerk.call(Clerk.catch_up, self._earlier))

    def action_answer(self, label: Label, allows: bool = False) -> None:
        if not (question := self.agenda.current):
            return
        if question.sender is None:
            self._tell_fault("This message has not been read yet.")
            return
        if allows and not question.address:
            self._tell_fault("This message has no single sender to allow.")
            return
        try:
            answer = note_answer(self._home, question.identity, label, allows)
        except SpamfilterError as error:
            self._tell_fault(f"That answer was not taken. {error}")
            return
        self.given.append((question, answer))
        self.undos.pop(question.identity, None)
        self.agenda.take(question)
        said = f"Ham, and {printable(question.address)} allowed" if allows else label.capitalize()
        self._tell(Text.assemble((f"{said}: ", colours.OF[label]), subject_of(question)))
        self._show_after(self._clerk.call(Clerk.carry_out, answer))

    def action_undo(self) -> None:
        if not self.given:
            self._tell(Text("There is no answer to undo."))
            return
        question, answer = self.given[-1]
        try:
            answer.discard()
        except SpamfilterError as error:
            self._tell_fault(f"That answer was not undone. {error}")
            return
        self.given.pop()
        self.agenda.put_back(question)
        self._tell(Text.assemble(("Undone: ", colours.UNSURE), subject_of(question)))
        self.undos[question.identity] = self._clerk.call(Clerk.take_back, answer)
        self._show_after(self.undos[question.identity])

    def action_skip(self) -> None:
        self._go_to((self.agenda.cursor + 1) % max(len(self.agenda.shown), 1))

    def action_move(self, rows: int) -> None:
        self._go_to(self.agenda.cursor + rows)

    def on_rows_clicked(self, clicked: Rows.Clicked) -> None:
        self._go_to(clicked.place)

    def action_turn_page(self, pages: int) -> None:
        letter = self.query_one("#letter")
        letter.scroll_relative(y=pages * max(letter.size.height - 1, 1), animate=False)

    def action_turn_clues(self) -> None:
        self.default_screen.toggle_class("turned")

    def action_help(self) -> None:
        self.default_screen.add_class("helping")

    def action_search(self, text: str = "", is_typing: bool = True) -> None:
        self._typed = text if is_typing else None
        self.agenda.search(text)
        self._tell(
            Text.assemble(("Search: ", colours.FAINT), text, (" ", "reverse"))
            if is_typing
            else Text()
        )
        self._show()

    def on_key(self, key: events.Key) -> None:
        """Take the keys that are no commands.

        A widget for this would get the focus too late for a quick typist, whose "s" would then be
        an answer.
        """
        if self.default_screen.has_class("helping"):
            self.default_screen.remove_class("helping")
        elif self._typed is None or key.key in ("escape", "up", "down", "ctrl+c", "ctrl+q"):
            return
        elif key.key == "enter":
            self._tell(
                Text(f"Search: {self._typed}   (Esc shows all)" * bool(self._typed), colours.FAINT)
            )
            self._typed = None
        elif key.key == "backspace":
            self.action_search(self._typed[:-1])
        elif key.is_printable:
            self.action_search(f"{self._typed}{key.character}")
        key.prevent_default()

    def on_paste(self, paste: events.Paste) -> None:
        if self._typed is not None:
            self.action_search(self._typed + printable(paste.text))

    def _go_to(self, place: int) -> None:
        self.agenda.go_to(place)
        self._show()

    def _show_after(self, job: Future[str]) -> None:
        self._follow(job)
        self._show()

    def _follow(self, job: Future[str]) -> None:
        self._unfinished += 1
        self._await_clerk(job)

    @work
    async def _await_clerk(self, job: Future[str]) -> None:
        try:
            remark = await _done(job)
        except SpamfilterError as error:
            self._tell_fault(str(error))
        else:
            if remark:
                self._tell(Text(printable(remark)))
        self._unfinished -= 1
        self._model_changed.set()
        self._show_title()

    @work
    async def _keep_list_scored(self) -> None:
        """Score the list again after each answer, and after each round that runs beside us."""
        while True:
            try:
                await self._score_list()
            except SpamfilterError as error:
                self._tell_fault(str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._model_changed.wait(), _LOOK_SECONDS)

    async def _score_list(self) -> None:
        is_changed = self._model_changed.is_set()
        self._model_changed.clear()
        if is_changed or await _done(self._reader.call(ReviewList.is_outdated)):
            await _done(self._reader.call(ReviewList.reload))
            self._fresh_pages.clear()
            self._has_more = True
        shown_at = time.monotonic()
        while self._has_more:
            self._has_more = await _done(self._reader.call(ReviewList.advance))
            if not self._has_more or time.monotonic() > shown_at + _REDRAW_SECONDS:
                self.agenda.update(await _done(self._reader.call(ReviewList.questions)))
                self._show()
                shown_at = time.monotonic()

    @work
    async def _keep_pages_ready(self) -> None:
        while await self._pages_wanted.wait():
            cursor = self.agenda.cursor
            shown = self.agenda.shown
            near = shown[cursor : cursor + _PAGES_AHEAD + 1] + shown[cursor - 1 : cursor]
            question = next((each for each in near if each.identity not in self._fresh_pages), None)
            if not question:
                self._pages_wanted.clear()
                continue
            self._fresh_pages.add(question.identity)
            page: Page | str
            try:
                page = await _done(self._reader.call(make_page, question.copy))
            except SpamfilterError as error:
                page = str(error)
            except RuntimeError:
                # No message may keep a person from the rest of the list.
                page = "This message cannot be shown."
            self._pages[question.identity] = page
            if self.agenda.current and self.agenda.current.identity == question.identity:
                self._show()

    def _show(self) -> None:
        question = self.agenda.current
        self.default_screen.set_class(not question, "empty")
        self.query_one(Rows).show(self.agenda.shown, self.agenda.cursor)
        if question:
            self.query_one(Sheet).show(question, self._pages.get(question.identity, "Reading…"))
            self._pages_wanted.set()
        else:
            self.query_one("#empty", Static).update(_NO_MATCH if self.agenda.listed else _ALL_DONE)
        self._show_title()

    def _show_title(self) -> None:
        agenda = self.agenda
        place = f"{agenda.cursor + 1:,} of {len(agenda.shown):,}" if agenda.shown else "0"
        facts = [f"{place} {'found' if agenda.is_searched else 'waiting'}"]
        counts = {
            "answered": len(self.given),
            "dropped off": agenda.dropped,
            "to save": self._unfinished,
        }
        facts += (f"{count:,} {what}" for what, count in counts.items() if count)
        title = Text.assemble(
            (self.TITLE or "", "bold"), ("   " + " · ".join(facts), colours.FAINT)
        )
        self.query_one("#title", Static).update(title, layout=False)

    def _tell(self, news: Text, is_fault: bool = False) -> None:
        line = self.query_one("#news", Static)
        line.set_class(is_fault, "fault")
        line.update(news)

    def _tell_fault(self, fault: str) -> None:
        self._tell(Text(printable(fault)), is_fault=True)


def _done(job: Future[Outcome]) -> Awaitable[Outcome]:
    """Wait for a job, which goes on though quitting cancels the wait."""
    return asyncio.shield(asyncio.wrap_future(job))
