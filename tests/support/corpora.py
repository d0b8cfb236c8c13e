"""Find the public sets, as folders or as archives, in SPAMFILTER_CORPORA."""

import os
import shutil
from pathlib import Path

SOURCE = Path(os.environ.get("SPAMFILTER_CORPORA", "corpora/public")).absolute()


def find_set(name, unpacked):
    """Return a set's folder, unpacking it into `unpacked` if need be, or None."""
    for folder in (SOURCE / name, unpacked / name):
        if folder.is_dir():
            return folder
    archive = SOURCE / f"{name}.tar.xz"
    if not archive.exists():
        return None
    shutil.unpack_archive(archive, unpacked)
    return unpacked / name
