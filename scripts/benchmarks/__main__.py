"""Run the named benchmarks, each in a scratch folder. With no name, run `bulk`."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.support.corpora import SOURCE, find_set

SETS = ("spamassassin", "enron1", "enron2", "enron3", "recent-spam")
SHARED = ("__main__", "newsletters", "timing")
NAMES = sorted({file.stem for file in Path(__file__).parent.glob("*.py")} - set(SHARED))

names = sys.argv[1:] or ["bulk"]
if not set(names) <= set(NAMES):
    sys.exit(f"Usage: scripts/benchmark [NAME...]\nThe names are: {' '.join(NAMES)}")
# No benchmark may reach a real model.
os.environ.pop("SPAMFILTER_STORE", None)
with tempfile.TemporaryDirectory() as corpora:
    for name in SETS:
        if not (folder := find_set(name, Path(corpora))):
            print(f"The {name} set is not in SPAMFILTER_CORPORA ({SOURCE}).", file=sys.stderr)
        elif folder.parent != Path(corpora):
            Path(corpora, name).symlink_to(folder)
    for name in names:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SPAMFILTER_HOME"] = f"{scratch}/home"
            import_module(f"scripts.benchmarks.{name}").run(Path(scratch), Path(corpora))
