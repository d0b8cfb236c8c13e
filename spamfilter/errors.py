"""Faults that a user can mend. Anything else that is raised is a bug."""


class SpamfilterError(Exception):
    """A fault whose message names the cause and says what to do. It never holds a password."""


class ConfigError(SpamfilterError):
    """A setting or an argument is wrong."""


class MailboxError(SpamfilterError):
    """Mail could not be read, written or moved."""


class StoreError(SpamfilterError):
    """The model could not be read or written."""


class StoreUnavailableError(StoreError):
    """The store is busy or out of reach; the same call may work later."""
