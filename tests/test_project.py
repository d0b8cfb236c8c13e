"""The package installs, and the docs keep up with it."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from spamfilter.config import Config
from tests.support.mail import as_mbox, make_mail, make_many
from tests.support.programs import SPAMFILTER, require

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "corpora/README.md", *sorted(ROOT.glob("docs/*.md"))]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_it_installs_and_runs_outside_the_checkout(form, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "spamfilter", source / "spamfilter")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    pip = (sys.executable, "-m", "pip", "--quiet")
    if form == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = (
            require("git"),
            "-C",
            source,
            "-c",
            "user.name=test",
            "-c",
            "user.email=t@example.org",
        )
        for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "Test"]):
            run(*git, *step)
        package = f"git+file://{source}"
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(*pip, "--python", venv / "bin/python", "install", "--no-deps", package)
    shutil.rmtree(source)
    # Borrow the libraries. A folder named here is not searched for the checkout's own .pth file.
    (packages,) = venv.glob("lib/python*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    for label in ("ham", "spam"):
        (tmp_path / label).write_bytes(as_mbox(make_many(label, 30)))
    folders = ("--ham", "ham", "--spam", "spam")
    run(venv / "bin/spamfilter", "train", *folders, cwd=tmp_path)
    stamped = run(venv / "bin/spamfilter-hook", input=make_mail("spam", 99), cwd=tmp_path)
    assert stamped.startswith(b"X-Spamfilter: spam;")
    assert json.loads(run(venv / "bin/spamfilter", "status", "--json", cwd=tmp_path))["ham"] == 30
    assert (packages / "spamfilter/evaluation/report.html").exists()


def test_the_command_reference_matches_the_help():
    path = f"{SPAMFILTER.parent}:{os.environ['PATH']}"
    written = run(ROOT / "scripts/write-commands", env={**os.environ, "PATH": path})
    assert written.split() == (ROOT / "docs/commands.md").read_bytes().split()


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in Config._fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in anchors
