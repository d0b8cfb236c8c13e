"""Act on a person's word on one message: teach it, and put it where it belongs."""

from spamfilter.accounts.finding.grouping import describe
from spamfilter.accounts.history.acts import Act, Entry
from spamfilter.accounts.history.lessons import add_each
from spamfilter.accounts.history.naming import lasting_source, read_heading
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import Copy, Folder
from spamfilter.accounts.rounds.fetching import is_remote
from spamfilter.accounts.rounds.refiling import Refiler
from spamfilter.accounts.rounds.round import Round, open_context
from spamfilter.accounts.rounds.survey import Survey
from spamfilter.engine.senders.editing import listing_of, set_listing
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.mailboxes import Mark
from spamfilter.results import Label, Learned, Lesson


def answer(
    spam_filter: SpamFilter, copy: Copy, label: Label, raw: bytes, allow: str | None = None
) -> Act:
    """Return what was done, for `undo`. After a fault or a crash, the same call does the rest.

    `copy` may be out of date: the message is looked for afresh in its account.
    `allow` is an address to allow as well.
    """
    with open_context(spam_filter, Act("review")) as context:
        _Answer(context).give(copy, label, raw)
        if allow and (before := listing_of(spam_filter.home, allow)) != "allowed":
            set_listing(spam_filter.home, allow, "allowed")
            why = "unblocked" if before else "review"
            entry = Entry("allowed", copy.identity or b"", label, why, destination=allow)
            context.act.entries.append(entry)
    return context.act


def locate(spam_filter: SpamFilter, copy: Copy) -> None:
    """Bring the state up to date on a message that was being moved when a crash came."""
    with open_context(spam_filter, Act("review")) as context:
        _Answer(context).find(copy)
        context.report.raise_first_problem()


class _Answer(Step):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._round, self._refiler = Round(context), Refiler(context)
        self._survey = Survey(context)

    def give(self, asked: Copy, label: Label, raw: bytes) -> None:
        assert asked.identity
        (held,) = self._spam_filter.learned([asked.identity])
        changes = self._spam_filter.teach([Lesson(raw, label, firm=True)]).changes
        self._act.changes += changes
        self._act.headings[asked.identity] = read_heading(raw)
        add_each(self._act, [each for each in changes if each.identity == asked.identity], "review")
        self._round.note_own_teaching()
        copies = self.find(asked)
        for copy in copies:
            copy.label, copy.is_doubted, copy.is_backlog, copy.owed = label, False, False, None
        self._state.save(copies)
        self._state.commit()
        for copy in copies:
            self._note_source(copy)
            self._file(copy, label, held)
        self._report.raise_first_problem()

    def find(self, asked: Copy) -> list[Copy]:
        """Return the message's present copies in its account, looking no further than need be."""
        identity, account = asked.identity or b"", asked.account

        def present() -> list[Copy]:
            copies = self._state.of([identity])
            return [copy for copy in copies if not copy.left_at and copy.account == account]

        followed = self._round.followed.values()
        folders = [folder for folder in followed if folder.is_started and folder.account == account]
        has_crashed = self._refiler.has_unfinished()
        for folder in folders if has_crashed else ():
            self._fetcher.mailbox(folder).recover()
        for folder in {copy.folder for copy in present() if copy.folder}:
            self._survey.list_folder(folder)
        if has_crashed or not present():
            self._round.look_through(folders)
        return [copy for copy in present() if copy.cause]

    def _note_source(self, copy: Copy) -> None:
        assert copy.folder and copy.identity
        if is_remote(copy.folder):
            self._act.sources[copy.identity] = self._fetcher.mailbox(copy.folder).source(copy.key)
        for _, mail in self._fetcher.fetch([copy], download=False):
            self._act.sources[copy.identity] = lasting_source(mail)

    def _file(self, copy: Copy, label: Label, held: Learned | None) -> None:
        assert copy.folder and copy.identity
        source = self._round.followed[copy.folder.name]
        if source in self._report.problems:
            return
        mailbox = self._fetcher.mailbox(source)
        if copy.is_marked or copy.marks & Mark.UNSURE:
            mailbox.unmark([copy.key], Mark.UNSURE)
            copy.is_marked = False
            self._state.save([copy])
        target = self._place_for(source, label)
        if target and copy.side != label and mailbox.writable:
            if not target.is_started:
                self._fetcher.create(target, source)
            if self._refiler.refile([copy], source, target, "sorted"):
                self._refiler.note_moves([copy], source, target, {copy.identity: held})
                entry = Entry("moved", copy.identity, label, "review", destination=target.name)
                self._act.entries.append(entry)

    def _place_for(self, source: Folder, label: Label) -> Folder | None:
        account = next(each for each in self._round.accounts if each.name == source.account)
        # Thunderbird's files can be among the other folders of an account that is sorted.
        may_change = source.is_sorted or describe(source.name, label).kind != "other"
        if not (account.is_sorted and may_change):
            return None
        return self._round.followed[account.junk if label == "spam" else account.inbox]
