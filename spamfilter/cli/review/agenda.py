"""Which questions are on the screen, in what order, and which one is being asked."""

from collections.abc import Iterable

from spamfilter.accounts.answers.review import Question


class Agenda:
    """The list changes in the background, but never under the cursor or above it.

    Otherwise a key could answer for another message than the one that was being read.
    """

    def __init__(self, questions: Iterable[Question], answered: set[bytes]) -> None:
        self.listed: list[Question] = []
        """All that is open, whatever the search."""
        self.shown: list[Question] = []
        self.cursor = 0
        self._words: list[str] = []
        self._answered = answered
        self._ever_listed: set[bytes] = set()
        self._lapsed: Question | None = None
        """The current question, if it is listed for that reason alone."""
        self.update(questions)

    @property
    def current(self) -> Question | None:
        return self.shown[self.cursor] if self.shown else None

    def update(self, questions: Iterable[Question]) -> None:
        fresh = {each.identity: each for each in questions if each.identity not in self._answered}
        current = self.current
        self._ever_listed.update(fresh)
        self._lapsed = current if current and current.identity not in fresh else None
        if self._lapsed:
            fresh[self._lapsed.identity] = self._lapsed
        passed = self.listed[: self.listed.index(current) + 1] if current else []
        self.listed = [fresh.pop(each.identity) for each in passed if each.identity in fresh]
        self.listed += fresh.values()
        self._show(current)

    def go_to(self, place: int) -> None:
        self.cursor = max(min(place, len(self.shown) - 1), 0)
        self._show(self.current)

    def search(self, text: str) -> None:
        self._words = text.casefold().split()
        self._show(None)

    def take(self, question: Question) -> None:
        """Take off the current question, as answered. After the last comes the first."""
        self._answered.add(question.identity)
        self._lapsed = None
        following = self.shown[self.cursor + 1 :][:1]
        self.listed = [each for each in self.listed if each is not question]
        self._show(following[0] if following else None)

    def put_back(self, question: Question) -> None:
        """Ask a question again, at once."""
        self._answered.discard(question.identity)
        self.listed.insert(self.listed.index(self.current) if self.current else 0, question)
        if not self._matches(question):
            self._words = []
        self._show(question)

    @property
    def dropped(self) -> int:
        """How many have left the list without an answer."""
        return len(self._ever_listed - self._answered) - len(self.listed)

    @property
    def is_searched(self) -> bool:
        return bool(self._words)

    def _show(self, current: Question | None) -> None:
        if self._lapsed and self._lapsed is not current:
            self.listed = [each for each in self.listed if each is not self._lapsed]
            self._lapsed = None
        self.shown = list(filter(self._matches, self.listed)) if self._words else self.listed[:]
        places = (
            at
            for at, each in enumerate(self.shown)
            if current and each.identity == current.identity
        )
        self.cursor = next(places, 0)

    def _matches(self, question: Question) -> bool:
        subject = question.result.subject if question.result else ""
        text = f"{question.sender or ''} {subject} {question.concern}".casefold()
        return all(word in text for word in self._words)
