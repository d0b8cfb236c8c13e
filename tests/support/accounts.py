"""Run spamfilter as other accounts, which may be unable to read the checkout or its Python."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.programs import missing
from tests.support.snippets import ROOT

SYSTEM_PYTHON = "/usr/bin/python3"
# Most of the size of an installation, and no part of delivery or training.
LEFT_OUT = {"matplotlib", "nltk", "scikit-learn", "scipy"}


def as_account(name, *groups):
    """Return the options that make a subprocess run as an account, in its group and `groups`."""
    return {"user": name, "group": pwd.getpwnam(name).pw_gid, "extra_groups": groups, "cwd": "/"}


@contextmanager
def public_folder():
    """A scratch folder that, unlike pytest's, every account can enter."""
    if os.geteuid() != 0:
        missing("only root can run programs as other accounts")
    with tempfile.TemporaryDirectory(prefix="spamfilter-", ignore_cleanup_errors=True) as name:
        os.chmod(name, 0o755)
        yield Path(name)


def make_folder(path, account):
    path.mkdir()
    shutil.chown(path, account, pwd.getpwnam(account).pw_gid)
    return path


def install_copy(prefix):
    """Make `prefix` an environment of the system's Python that holds this code and its needs."""
    subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", prefix], check=True)
    version = "python{}.{}".format(*sys.version_info)
    packages = prefix / "lib" / version / "site-packages"
    if not packages.is_dir():
        missing(f"{SYSTEM_PYTHON} is not {version}, so it cannot load these libraries")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    shutil.copytree(ROOT / "spamfilter", packages / "spamfilter")
    for file in set(_library_files(project["dependencies"])):
        if file.parts[0] != ".." and "tests" not in file.parts and file.locate().exists():
            (packages / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file.locate(), packages / file)
    python = prefix / "bin" / "python"
    for name, target in project["scripts"].items():
        module, function = target.split(":")
        program = prefix / "bin" / name
        program.write_text(f"#!{python}\nfrom {module} import {function}\n{function}()\n")
        program.chmod(0o755)
    subprocess.run([python, "-m", "compileall", "-q", packages / "spamfilter"], check=True)
    subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)


def _library_files(requirements):
    for needed in map(Requirement, requirements):
        wanted = not needed.marker or needed.marker.evaluate({"extra": ""})
        if wanted and needed.name not in LEFT_OUT:
            yield from metadata.files(needed.name)
            yield from _library_files(metadata.requires(needed.name) or [])
