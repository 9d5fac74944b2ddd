"""Rules about the source that the linters cannot see."""

import collections
import graphlib
import re
import subprocess

import harness


def test_no_files_call_one_another_in_a_circle():
    listing = subprocess.check_output(["nm", "-gA", *harness.PMTOP.parent.glob("obj/src/**/*.o")],
                                      text=True)
    symbols = re.findall(r"(?m)obj/src/(\S+)\.o:[0-9a-f ]+ (\w) (\w+)$", listing)
    homes = {name: file for file, kind, name in symbols if kind == "T"}
    callees = collections.defaultdict(set)
    for file, kind, name in symbols:
        if kind == "U" and name in homes:
            callees[file].add(homes[name])
    assert len(callees) > 100
    graphlib.TopologicalSorter(callees).prepare()


def test_a_kind_of_row_is_known_to_few_files():
    files = collections.Counter(name for path in harness.ROOT.glob("src/**/*.[ch]") for name in set(
        re.findall(r"\bPANE_(?!KIND_COUNT)[A-Z_]+\b", path.read_text())))
    assert files["PANE_TASK"] and max(files.values()) <= 8, files
