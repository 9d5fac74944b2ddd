"""What pmtop exports, in the programs that people read it with."""

import re
import subprocess

import pytest

import harness
from harness import run, workload

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
HOSTILE = "<img src=x>&\"'"


@pytest.fixture
def recording(tmp_path):
    harness.need_perf()
    program = tmp_path / HOSTILE
    program.symlink_to(workload("nested"))
    run("-g", "-d", 0.1, "--record", tmp_path / "r", "--", program, "plain", 500)
    return tmp_path / "r"


def test_flamegraph_reads_folded_stacks(recording):
    done = subprocess.run(["perl", FLAMEGRAPH], capture_output=True, text=True, check=True,
                          input=run("--replay", recording, "--format", "folded").stdout)
    assert re.search(r"<title>middle \(\d+ samples, (9\d|100)\.", done.stdout) and not done.stderr


def test_pprof_reads_its_format(recording, tmp_path):
    run("--replay", recording, "--format", "pprof", "-o", tmp_path / "p")
    top = subprocess.check_output(["go", "tool", "pprof", "-top", "-cum", tmp_path / "p"],
                                  text=True)
    assert re.search(r" (9\d\.\d+|100)% +middle", top)


def test_a_stripped_go_leaf_keeps_its_caller(tmp_path):
    (tmp_path / "main.go").write_text(
        "package main\n//go:noinline\nfunc inner(n int) (s int) { for i := 0; i < n; i++ "
        "{ s += i * i % 7 }; return }\n//go:noinline\nfunc outer() int { return inner(3e8) + 1 }\n"
        "func main() { println(outer()) }\n")
    subprocess.run(["go", "build", "-ldflags=-s", "main.go"], cwd=tmp_path, check=True)
    lines = run("--format", "folded", "--", tmp_path / "main").stdout.splitlines()
    lines = [line for line in lines if "main.inner" in line]
    assert lines and all("runtime.main;main.main;main.outer;main.inner" in line for line in lines)


@pytest.mark.parametrize("source", ["--replay", "--diff"])
def test_a_browser_draws_the_report(recording, tmp_path, source):
    page = tmp_path / "report.html"
    run("--format", "html", "-o", page, source, *[recording] * (1 + (source == "--diff")))
    assert not re.search(r"(src|href)=\"?(https?:)?//", page.read_text())
    drawn = subprocess.check_output(
        ["chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom",
         f"--user-data-dir={tmp_path}/browser", page.as_uri()], text=True,
        stderr=subprocess.DEVNULL)
    drawn = re.sub(r"(?s)<script.*?</script>", "", drawn)
    assert "<table" in drawn and ">middle<" in drawn and "&lt;img src=x&gt;" in drawn
    assert not re.search(r"<img(?![^<>]*>&amp;)", drawn)
