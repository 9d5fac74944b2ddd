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
    # Without a terminal pmtop prints each interval, and an endless run ends in order at SIGINT.
    functions = (f'pmtop() {{ case "$*" in *" -- "*|*--bench*|--self*|*--replay*|*" -n 2"*|*" -n 5"*) '
                 f'"{harness.PMTOP}" "$@";; '
                 f'*) timeout --preserve-status -s INT 2 "{harness.PMTOP}" "$@";; esac; }}; '
                 'jq() { cat; }; set -o pipefail\n')
    for line in examples(page):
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
