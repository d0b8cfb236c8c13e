"""A round: survey the folders, sort the inboxes, and learn.

`run` does all three. `sync` and `init` leave out the sorting, and `filter` the learning.
"""

import math
from collections.abc import Container, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain

from spamfilter.accounts.history.acts import Act
from spamfilter.accounts.history.recording import record
from spamfilter.accounts.register import LABEL_OF, Account, Place, load_accounts, select_accounts
from spamfilter.accounts.rounds.context import Context, Step
from spamfilter.accounts.rounds.copies import DAY_SECONDS, Copy, Folder
from spamfilter.accounts.rounds.database import open_state, view_state
from spamfilter.accounts.rounds.fetching import Fetcher, is_remote
from spamfilter.accounts.rounds.judging import Judge, model_mark
from spamfilter.accounts.rounds.kept import KEEP_DAYS, KeptMail
from spamfilter.accounts.rounds.learning import Learner, note_model_changes
from spamfilter.accounts.rounds.moving import check_movable
from spamfilter.accounts.rounds.refiling import Refiler
from spamfilter.accounts.rounds.report import Progress, Report
from spamfilter.accounts.rounds.sent import SentReader
from spamfilter.accounts.rounds.sorter import Sorter
from spamfilter.accounts.rounds.survey import BACKLOG_MESSAGES, Survey
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import SpamfilterError
from spamfilter.mailboxes import Mailbox
from spamfilter.results import Label, Verdict

SAMPLE_MESSAGES = 2000


@contextmanager
def open_round(
    spam_filter: SpamFilter,
    *,
    dry_run: bool = False,
    progress: Progress = lambda items, doing: items,
    backlog: int = BACKLOG_MESSAGES,
) -> Iterator["Round"]:
    """Hold off other rounds until the block ends. A dry run works on a copy, and holds off none."""
    with open_context(spam_filter, Act("run"), dry_run, progress) as context:
        yield Round(context, backlog)
        state = context.state
        state.drop_departed()
        state.commit()
        if not dry_run:
            waiting = state.waiting_identities(state.now - KEEP_DAYS * DAY_SECONDS)
            KeptMail(spam_filter.home).keep_only(waiting)


@contextmanager
def open_context(
    spam_filter: SpamFilter,
    act: Act,
    dry_run: bool = False,
    progress: Progress = lambda items, doing: items,
) -> Iterator[Context]:
    """Take the rounds' lock. However the block ends, what it did goes into the history."""
    home, report = spam_filter.home, Report()
    with (
        view_state(home, scratch=True) if dry_run else open_state(home) as state,
        closing(Fetcher(home, spam_filter.config, state, report, may_keep=not dry_run)) as fetcher,
    ):
        try:
            yield Context(spam_filter, state, fetcher, report, act, progress, dry_run)
            state.commit()
        finally:
            if not dry_run:
                record(act, spam_filter, report.remarks.append)


class Round(Step):
    """Get one from `open_round`, and call `serve` or `filter` once."""

    def __init__(self, context: Context, backlog: int = BACKLOG_MESSAGES) -> None:
        super().__init__(context)
        self.accounts = load_accounts(self._spam_filter.home)
        followed = self._state.follow(self.accounts)
        self.followed = {folder.name: folder for folder in followed}
        self._survey, self._judge = Survey(context, backlog), Judge(context)
        self._sorter, self._learner = Sorter(context, self._judge), Learner(context, self._judge)
        self._refiler, self._sent = Refiler(context), SentReader(context)
        note_model_changes(self._spam_filter, self._state, followed, self._judge.mark)

    def serve(self, *, sort: bool, only: Sequence[str] = ()) -> Report:
        """Sort and learn in every account, or in those named. One's failure stops no other."""
        accounts = select_accounts(self.accounts, only)
        self._act.command = "run" if sort else "sync"
        try:
            self._serve(accounts, sort)
        except SpamfilterError as error:
            self._note_health(accounts, str(error))
            raise
        self._note_health(accounts)
        return self._report

    def filter(self, source: Mailbox, destination: Mailbox) -> Report:
        """Move the spam from one mailbox to another. Neither need be followed."""
        self._act.command = "filter"
        check_movable(source, destination)
        for mailbox in (source, destination):
            self._fetcher.use(mailbox)
            if not self._dry_run:
                mailbox.recover()
        inbox, junk = self.folder(source.name, "inbox"), self.folder(destination.name, "junk")
        unsettled = self.look_through([inbox], junk)
        if inbox not in self._report.problems:
            self._sorter.sort(inbox, unsettled[inbox], {"spam": junk})
        self._state.commit()
        if problem := self._report.problems.get(inbox):
            raise problem
        return self._report

    def folder(self, name: str, place: Place) -> Folder:
        """Return a folder by its name. `place` counts only if it is not followed."""
        return self.followed.get(name) or self._state.folder(name, place)

    def look_through(
        self, folders: Sequence[Folder], destination: Folder | None = None, *, mend: bool = True
    ) -> dict[Folder, list[Copy]]:
        """Bring the state up to date, and return each folder's unsettled copies.

        A `destination` is looked through only if it is followed.
        """
        unfollowed = [destination] if destination and not destination.is_started else []
        if destination and not unfollowed:
            # Were it left out, mail that has been fetched back would seem to be in both.
            folders = [*folders, destination]
        for folder in folders:
            self._survey.list_folder(folder)
        listed = [folder for folder in folders if folder not in self._report.problems]
        with closing(self._survey.read_new(listed)) as reading:
            for _ in self._progress(reading, "Reading"):
                pass
        if mend:
            self._refiler.mend(listed, unfollowed)
        unsettled = {folder: self._state.unsettled(folder) for folder in listed}
        self._judge.meet(list(chain.from_iterable(unsettled.values())))
        return unsettled

    def learn_afresh(self, names: Container[str]) -> None:
        """Have `serve` learn what `undo` made the model forget in these folders."""
        for folder in (folder for name, folder in self.followed.items() if name in names):
            undone = [copy for copy in self._state.settled(folder) if copy.cause == "undone"]
            held = self._spam_filter.learned([copy.identity or b"" for copy in undone])
            for copy, learned in zip(undone, held, strict=True):
                if not learned:
                    copy.cause, copy.owed = "found", "restore"
            self._state.update(undone, "cause", "owed")

    def note_own_teaching(self) -> None:
        """Spare the next round the search for what others have taught."""
        self._state.set_note("model mark", model_mark(self._spam_filter))

    def sample(self, label: Label) -> Iterator[bytes]:
        """Yield the newest mail that is learned with a label, without downloading any."""
        sizes = {
            folder: size
            for folder, size in self._report.sizes.items()
            if size and LABEL_OF[folder.place] == label
        }
        for folder, size in sizes.items():
            share = math.ceil(SAMPLE_MESSAGES * size / sum(sizes.values()))
            copies = self._state.settled(folder, share)[::-1]
            yield from (mail.raw for _, mail in self._fetcher.fetch(copies, download=False))

    def _serve(self, accounts: Sequence[Account], sort: bool) -> None:
        self._sent.read(accounts)
        sorting = [account for account in accounts if sort and account.is_sorted]
        for account in () if self._dry_run else sorting:
            self._prepare(account)
        folders = [self.followed[name] for account in accounts for name, _ in account.places()]
        preparing = () if self._dry_run else sorting
        unmade = [f for each in accounts if each not in preparing for f in self._unmade(each)]
        unsettled = self.look_through([f for f in folders if f not in unmade], mend=sort)
        for account in sorting:
            inbox = self.followed[account.inbox]
            if inbox not in self._report.problems:
                with self._fetcher.noting_failure(inbox):
                    self._sort(account, inbox, unsettled[inbox])
        self._state.commit()
        present = (
            copy
            for copy in chain.from_iterable(unsettled.values())
            if not copy.left_at and copy.folder not in self._report.problems
        )
        self._learner.learn(list(present))
        self._learner.note_doubts([each for each in unsettled if each not in self._report.problems])
        self._sent.finish(folders)
        self.note_own_teaching()

    def _unmade(self, account: Account) -> Iterator[Folder]:
        """Yield the folders that are left for the first round that sorts to create."""
        for folder in self._targets(account).values():
            if not folder.is_started and (
                folder.place == "unsure" or (account.is_sorted and self._fetcher.is_missing(folder))
            ):
                yield folder

    def _prepare(self, account: Account) -> None:
        """Mend what a crash left, and create a Junk or Unsure folder that is missing."""
        inbox = self.followed[account.inbox]
        with self._fetcher.noting_failure(inbox):
            self._fetcher.mailbox(inbox).recover()
            for folder in self._targets(account).values():
                with self._fetcher.noting_failure(folder):
                    # Some mail programs delete an mbox when it is emptied.
                    is_gone = not is_remote(folder) and self._fetcher.is_missing(folder)
                    if is_gone or not folder.is_started:
                        self._fetcher.create(folder, inbox)
                    self._fetcher.mailbox(folder).recover()

    def _targets(self, account: Account) -> dict[Verdict, Folder]:
        names: dict[Verdict, str] = {"spam": account.junk, "unsure": account.unsure}
        return {verdict: self.followed[name] for verdict, name in names.items() if name}

    def _sort(self, account: Account, inbox: Folder, copies: Sequence[Copy]) -> None:
        reachable = {
            # Even a folder that this round has created has been listed by now.
            verdict: replace(target, is_started=True)
            for verdict, target in self._targets(account).items()
            # Without a look into Junk, a rescue from it could not be told from new spam.
            if target not in self._report.problems
        }
        self._sorter.sort(inbox, copies, reachable)
        self._sorter.mark_unsure(inbox, copies)

    def _note_health(self, accounts: Sequence[Account], error: str = "") -> None:
        for account in accounts:
            problems = self._report.problems.items()
            own = (str(problem) for folder, problem in problems if folder.account == account.name)
            self._state.note_round(account.name, next(own, error))
        self._state.commit()
