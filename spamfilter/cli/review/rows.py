"""The list of questions. Only the rows in sight are drawn, so its length costs nothing."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from spamfilter.accounts.answers.review import Question
from spamfilter.cli.review import colours
from spamfilter.cli.review.wording import chance, sender_name, subject_of

_TAGS = {"possibly good": "good?", "unsure": "unsure", "doubted": "doubt"}
_BEFORE_SENDER = len("▌unsure  99%  ")


class Rows(ScrollView, can_focus=False):
    class Clicked(Message):
        def __init__(self, place: int) -> None:
            super().__init__()
            self.place = place

    _questions: Sequence[Question] = ()
    _cursor = 0

    def show(self, questions: Sequence[Question], cursor: int) -> None:
        self._questions, self._cursor = questions, cursor
        self.virtual_size = Size(0, len(questions))
        self.on_resize()
        self.refresh()

    def on_resize(self) -> None:
        with_next = Region(0, self._cursor, 1, 2)
        self.scroll_to_region(with_next, animate=False, force=True, immediate=True)

    def on_click(self, click: events.Click) -> None:
        if (offset := click.get_content_offset(self)) is not None:
            self.post_message(self.Clicked(self.scroll_offset.y + offset.y))

    def render_line(self, y: int) -> Strip:
        place, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if place >= len(self._questions):
            return Strip.blank(width, self.rich_style)
        question, is_current = self._questions[place], place == self._cursor
        colour = colours.OF[question.concern]
        room = max(width - _BEFORE_SENDER, 6)
        sender_width = min(room * 2 // 5, 24)
        cells = (
            (f"{'▌' if is_current else ' '}{_TAGS[question.concern]:<7}", colour),
            (f"{chance(question):>4}  ", colours.FAINT),
            (_fit(sender_name(question), sender_width - 2) + "  ", colours.INK),
            (_fit(subject_of(question), room - sender_width), colours.INK),
        )
        row = self.rich_style + (Style(bgcolor=colours.CURSOR, bold=True) if is_current else None)
        return Strip(Segment(text, row + Style(color=ink)) for text, ink in cells)


def _fit(text: str, width: int) -> str:
    is_long = cell_len(text) > width
    return set_cell_size(text, width - is_long) + "…" * is_long
