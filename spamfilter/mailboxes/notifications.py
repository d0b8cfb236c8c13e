"""Wait for the system to say that local mail has changed."""

import os
import time
from collections.abc import Generator, Sequence
from threading import Event

from spamfilter.errors import MailboxError

# The longest that a change is held back while more keep coming.
_GATHER_MILLISECONDS = 300


def file_changes(paths: Sequence[str], stop: Event, seconds: float) -> Generator[bool, None, None]:
    """Do `Mailbox.changes` for some files, or for what lies directly in some folders."""
    import watchfiles

    watched = set(map(os.path.realpath, paths))
    # A file is watched through its folder, because a mail program may replace it.
    folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in watched}
    batches = watchfiles.watch(
        *folders,
        watch_filter=None,
        debounce=_GATHER_MILLISECONDS,
        stop_event=stop,
        rust_timeout=_GATHER_MILLISECONDS,
        yield_on_timeout=True,
        recursive=False,
    )
    last_news = None
    try:
        for batch in batches:
            is_news = last_news is None or any(
                path in watched or os.path.dirname(path) in watched for _, path in batch
            )
            if is_news or (last_news and time.monotonic() - last_news >= seconds):
                yield is_news
                last_news = time.monotonic()
    except (OSError, RuntimeError) as error:
        raise MailboxError(f"Cannot watch {paths[0]}: {error}") from error
    finally:
        batches.close()
