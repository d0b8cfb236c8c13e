"""Where the home folder is. The hook imports this first, so it stays free of slow imports."""

import os
import pwd

from spamfilter.errors import ConfigError

SOCKET_NAME = "spamd.sock"


def find_home(given: "str | os.PathLike[str] | None" = None) -> str:
    """Return `given`, else SPAMFILTER_HOME, else `.spamfilter` in the account's home directory."""
    chosen = given or os.environ.get("SPAMFILTER_HOME")
    if chosen:
        return os.path.abspath(os.path.expanduser(chosen))
    # Mail servers strip or change HOME. The password database answers the same to everyone.
    try:
        return os.path.join(pwd.getpwuid(os.geteuid()).pw_dir, ".spamfilter")
    except KeyError:
        raise ConfigError("This account has no home directory. Give --home DIR.") from None


def make_home(home: str) -> None:
    """Get the home folder ready to be written: there, private, and all of it its owner's."""
    from spamfilter.system.ownership import hand_over_at_exit, make_folder, make_private

    make_folder(home)
    make_private(home)
    hand_over_at_exit(home)
