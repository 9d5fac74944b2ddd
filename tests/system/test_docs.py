"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess

import pytest

import harness

PAGES = [harness.ROOT / "README.md", *sorted(harness.ROOT.glob("doc/*.md"))]


def examples(page):
    lines = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())).split("\n")
    return [re.sub("^build/", "", line) for line in lines
            if re.match(r"(build/)?pmtop |mkdir ", line)]


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    functions = f'pmtop() {{ "{harness.PMTOP}" "$@"; }}; jq() {{ cat; }}; set -o pipefail\n'
    for line in examples(page):
        # Without a terminal, what would open the screen prints its intervals.
        line = re.sub(r" -n \d\d", " -n 1", line)
        if not re.search(r" -n | -- |--(bench|replay|doctor|selftest|list|explain|import)", line):
            line = line.replace("pmtop ", "pmtop -n 1 ", 1)
        done = subprocess.run(["bash", "-c", functions + line], cwd=tmp_path, capture_output=True,
                              env=harness.environment({"HOME": tmp_path, "XDG_CONFIG_HOME": None}),
                              stdin=subprocess.DEVNULL, text=True, errors="replace")
        assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w-]", "", text.lower().replace(" ", "-"))
                              for text in headings], f"{name}#{anchor}"
