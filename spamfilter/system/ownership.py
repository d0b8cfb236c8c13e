"""Keep the home folder private, and keep what root writes there usable by its owner."""

import atexit
import os
import pwd
import stat
import time
from contextlib import suppress
from functools import cache

# With any other folder in it, it is some wider place, such as `~` or `/etc`, and not ours to shut.
OWN_FOLDERS = {"users", "receipts", "lost+found", "waiting"}
# The one file that people make themselves. It may hold a password.
_HAND_MADE = "config.toml"
_PASSAGE = stat.S_IXGRP | stat.S_IXOTH
# The clock that stamps files runs a little behind.
_STARTED = time.time() - 1


def make_folder(path: str) -> None:
    """Create a private folder, unless it is there. Root gives it to the owner of its parent."""
    if os.path.isdir(path):
        return
    os.makedirs(path, mode=0o700, exist_ok=True)
    if os.geteuid() == 0:
        with suppress(OSError):
            # It is looked up only once, since a user can change a link on the way to it.
            folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if (parent := os.stat("..", dir_fd=folder)).st_uid:
                    os.fchown(folder, parent.st_uid, parent.st_gid)
            finally:
                os.close(folder)


def make_private(home: str) -> None:
    """Shut other accounts out of a folder that was made by hand, as far as we are allowed."""
    with suppress(OSError):
        folder = os.stat(home)
        if folder.st_mode & (unwanted := _strangers(folder)) and _is_only_ours(home):
            modes = [file.stat(follow_symlinks=False).st_mode for file in os.scandir(home)]
            is_shared = any(stat.S_ISSOCK(mode) and mode & stat.S_IWGRP for mode in modes)
            kept = _PASSAGE if is_shared else 0
            os.chmod(home, stat.S_IMODE(folder.st_mode) & (~unwanted | kept))
    with suppress(OSError):
        settings = os.lstat(path := os.path.join(home, _HAND_MADE))
        # Were it another account's, the folder's owner could no longer read it.
        if stat.S_ISREG(settings.st_mode) and settings.st_uid == os.stat(home).st_uid:
            os.chmod(path, stat.S_IMODE(settings.st_mode) & ~(_strangers(settings) & unwanted))


def let_through(home: str) -> None:
    """Let other accounts reach a socket in the folder. They still cannot list it or read a file."""
    with suppress(OSError):
        os.chmod(home, stat.S_IMODE(os.stat(home).st_mode) | _PASSAGE)


@cache
def hand_over_at_exit(home: str) -> None:
    if os.geteuid() == 0 and os.stat(home).st_uid:
        atexit.register(_hand_over, home)


def _strangers(status: os.stat_result) -> int:
    """Return the permissions to take away. A group that somebody has chosen keeps its own."""
    try:
        is_chosen = status.st_gid not in (0, pwd.getpwuid(status.st_uid).pw_gid)
    except KeyError:
        is_chosen = False
    return stat.S_IRWXO if is_chosen else stat.S_IRWXO | stat.S_IRWXG


def _is_only_ours(home: str) -> bool:
    folders = {file.name for file in os.scandir(home) if file.is_dir()}
    return folders <= OWN_FOLDERS and not os.stat(home).st_mode & stat.S_ISVTX


def _hand_over(home: str) -> None:
    """Give root's files to the folder's owner: all of them, or in a wider place the new ones."""
    with suppress(OSError):
        owner, since = os.stat(home), 0 if _is_only_ours(home) else _STARTED
        for _, folders, files, parent in os.fwalk(os.path.realpath(home)):
            folders[:] = OWN_FOLDERS.intersection(folders) - {"lost+found"}
            for name in folders + files:
                with suppress(OSError):
                    _give(name, parent, owner, since)


def _give(name: str, parent: int, owner: os.stat_result, since: float) -> None:
    # The owner can put links here, and must not be given what they lead to.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    try:
        status = os.fstat(descriptor)
        is_unlinked = stat.S_ISDIR(status.st_mode) or status.st_nlink == 1
        if status.st_uid == 0 and is_unlinked and status.st_ctime >= since:
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
    finally:
        os.close(descriptor)
