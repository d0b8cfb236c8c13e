"""Write judged mail to three new mbox files, one for each verdict."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack

from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mail, Mailbox
from spamfilter.mailboxes.durable import writing
from spamfilter.mailboxes.framing import BLOCK_BYTES, frame
from spamfilter.message.stamp import stamp
from spamfilter.results import VERDICTS, Result, Verdict
from spamfilter.system.disk import private, start_saving, sync_folder

# The disk is set to work this often, so that little is left to wait for at the end.
_SAVE_BYTES = 4 << 20


def check_output(folder: str, source: Mailbox) -> None:
    """Refuse a folder in which the outputs would replace mail, or become part of the input."""
    real_source = os.path.realpath(source.name)
    parts = (real_source, *(os.path.join(real_source, place) for place in ("cur", "new")))
    if os.path.realpath(folder) in parts:
        raise MailboxError(f"{folder} is the mailbox being sorted. Give --out another folder.")
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise MailboxError(f"{folder} is not a folder. Give --out a new or empty folder.")
    for verdict in VERDICTS:
        path = output_path(folder, verdict)
        if os.path.lexists(path):
            state = "is the mailbox being sorted" if os.path.realpath(path) in parts else "exists"
            raise MailboxError(
                f"{path} {state}, and mail is never overwritten. Give --out another folder."
            )


def write_sorted(results: Iterable[tuple[Mail, Result]], folder: str) -> Counter[Verdict]:
    """Write stamped mail. The files get their names only when all of it is on disk."""
    counts: Counter[Verdict] = Counter()
    with writing(folder), ExitStack() as stack:
        os.makedirs(folder, 0o700, exist_ok=True)
        drafts = stack.enter_context(tempfile.TemporaryDirectory(prefix=".sorting-", dir=folder))
        files = {
            verdict: stack.enter_context(
                open(output_path(drafts, verdict), "wb", BLOCK_BYTES, opener=private)
            )
            for verdict in VERDICTS
        }
        unsaved = 0
        for mail, result in results:
            unsaved += files[result.verdict].write(frame(mail.separator, stamp(mail.raw, result)))
            counts[result.verdict] += 1
            if unsaved > _SAVE_BYTES:
                unsaved = 0
                for file in files.values():
                    start_saving(file.fileno())
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
        for verdict in VERDICTS:
            # Renaming alone would replace a file that has appeared since the check.
            os.close(private(output_path(folder, verdict), os.O_CREAT | os.O_EXCL))
            os.rename(output_path(drafts, verdict), output_path(folder, verdict))
        sync_folder(folder)
    return counts


def output_path(folder: str, verdict: Verdict) -> str:
    return os.path.join(folder, f"{verdict}.mbox")
