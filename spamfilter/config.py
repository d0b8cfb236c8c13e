"""The settings in `config.toml`."""

import os
from typing import Any, NamedTuple

from spamfilter.errors import ConfigError

CONFIG_NAME = "config.toml"

# What each outcome costs, in missed spams. A verdict is given when its expected cost is below
# that of leaving the message unsure, which fixes both cut-offs.
LOST_HAM_COST = 10.0
UNSURE_COST = 0.2


class Config(NamedTuple):
    ham_cutoff: float = UNSURE_COST
    spam_cutoff: float = 1 - UNSURE_COST / LOST_HAM_COST
    max_messages: int = 200_000
    store: str = ""
    imap_password_command: str = ""
    imap_token_command: str = ""
    history_days: int = 400
    trusted_servers: tuple[str, ...] | None = None
    """None stands for those that `init` found."""


def load_config(home: str) -> Config:
    """Read the home folder's settings. SPAMFILTER_STORE overrides the file."""
    path = os.path.join(home, CONFIG_NAME)
    settings = _read_toml(path) if os.path.exists(path) else {}
    for name, value in settings.items():
        if name == "trusted_servers":
            settings[name] = _read_names(path, name, value)
        else:
            _check_setting(path, name, value)
    if store := os.environ.get("SPAMFILTER_STORE"):
        settings["store"] = store
    config = Config(**settings)
    if not 0 <= config.ham_cutoff <= config.spam_cutoff <= 1 or config.spam_cutoff < 0.5:
        raise ConfigError(
            f"{path}: cut-offs are probabilities, with ham_cutoff ({config.ham_cutoff}) from 0 up "
            f"to spam_cutoff ({config.spam_cutoff}), and spam_cutoff from 0.5 to 1."
        )
    if config.max_messages < 2:
        raise ConfigError(f"{path}: max_messages must be 2 or more.")
    if config.history_days < 0:
        raise ConfigError(f"{path}: history_days must be 0 or more.")
    return config


def _read_toml(path: str) -> dict[str, Any]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"Cannot read {path}: {error}") from error


def _read_names(path: str, setting: str, value: object) -> tuple[str, ...]:
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) and len(name.split()) == 1 for name in names):
        raise ConfigError(f'{path}: {setting} must be a list of names, as in ["mx.example.org"].')
    return tuple(str(name).strip().lower() for name in names)


def _check_setting(path: str, name: str, value: object) -> None:
    if name not in Config._fields:
        known = ", ".join(Config._fields)
        raise ConfigError(f"{path}: there is no setting {name!r}. The settings are {known}.")
    kind = type(Config._field_defaults[name])
    if type(value) is not kind and (kind, type(value)) != (float, int):
        wanted = {float: "a number", int: "a whole number", str: "text in quotes"}[kind]
        raise ConfigError(f"{path}: {name} must be {wanted}.")
