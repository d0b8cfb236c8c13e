"""This host's note of its last commit to a remote store, which shows up a store that lost it."""

import json
import os
from contextlib import suppress

from spamfilter.store.base import Header
from spamfilter.system.home import make_home
from spamfilter.system.ownership import make_folder


def read(path: str) -> Header:
    try:
        with open(path) as file:
            revision, mark = json.load(file)
        return Header(revision=int(revision), lineage=[str(mark)])
    except (OSError, ValueError, TypeError):
        return Header()


def write(path: str, header: Header) -> None:
    """Call it under the store's lock. The commit stands even if no note can be kept."""
    folder = os.path.dirname(path)
    with suppress(OSError):
        make_home(os.path.dirname(folder))
        make_folder(folder)
        with open(path, "w") as file:
            json.dump([header.revision, header.lineage[0]], file)
