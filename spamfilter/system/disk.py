"""Files that are private to their owner, and getting them onto the disk."""

import os
import re
import sys
from contextlib import suppress

_LEAST_ROOM_BYTES = 1 << 20
_NETWORK_FILE_SYSTEMS = (
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "afs",
    "afpfs",
    "ceph",
    "lustre",
    "gpfs",
    "webdav",
    "fuse.sshfs",
    "fuse.glusterfs",
)


def private(path: str, flags: int) -> int:
    """An opener for `open` that keeps a new file to its owner."""
    return os.open(path, flags, 0o600)


def for_folders_owner(path: str, flags: int) -> int:
    """Like `private`, for a file that must be new. Root gives it to the owner of its folder."""
    if os.geteuid():
        return private(path, flags | os.O_EXCL)
    # The folder is looked up only once, since its owner can change a link on the way to it.
    folder = os.open(os.path.dirname(path) or ".", os.O_RDONLY | os.O_DIRECTORY)
    try:
        descriptor = os.open(os.path.basename(path), flags | os.O_EXCL, 0o600, dir_fd=folder)
        with suppress(OSError):
            if (owner := os.fstat(folder)).st_uid:
                os.fchown(descriptor, owner.st_uid, owner.st_gid)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(folder)
    return descriptor


def create_if_missing(path: str) -> None:
    """Make an empty file, as `for_folders_owner` does."""
    with suppress(FileExistsError):
        os.close(for_folders_owner(path, os.O_CREAT))


def start_saving(descriptor: int) -> None:
    """Have Linux write a file out, without waiting, and reuse the memory of what is written."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def sync_folder(path: str) -> None:
    """Make the names in a folder durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def database_fault(error: Exception, path: str) -> str:
    """Name the cause of an error. SQLite's own word for it is often only "disk I/O error"."""
    if _is_full(os.path.dirname(path)):
        return "the disk is full"
    if getattr(error, "sqlite_errorname", "").startswith("SQLITE_IOERR"):
        return f"{error}, perhaps because of a quota or a limit on the size of files"
    return str(error)


def _is_full(folder: str) -> bool:
    """Say whether a folder's file system has too little room left for a database to work."""
    try:
        room = os.statvfs(folder)
    except OSError:
        return False
    return room.f_bavail * room.f_frsize < _LEAST_ROOM_BYTES or room.f_favail == 0 < room.f_files


def is_on_network(path: str) -> bool:
    """Say whether other hosts may be using a file, with whom no memory can be shared."""
    table = ""
    if sys.platform == "linux":
        # A chroot may have no /proc.
        with suppress(OSError), open("/proc/self/mounts", errors="surrogateescape") as file:
            table = file.read()
    else:
        import subprocess

        table = subprocess.run(["/sbin/mount"], capture_output=True, text=True).stdout
    return file_system_of(os.path.realpath(path), table) in _NETWORK_FILE_SYSTEMS


def file_system_of(path: str, table: str) -> str:
    """Look a path up in a table of mounts, as Linux keeps it or as BSD's `mount` prints it."""
    bsd = re.findall(r"(?m)^.+? on (/.*) \((\w+)[,)]", table)
    linux = re.findall(r"(?m)^\S+ (/\S*) (\S+)", table)
    mounts = {place.replace(r"\040", " ").rstrip("/") + "/": kind for place, kind in bsd or linux}
    holders = [mount for mount in mounts if f"{path}/".startswith(mount)]
    return str(mounts[max(holders, key=len)]) if holders else ""
