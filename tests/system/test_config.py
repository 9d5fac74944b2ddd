"""Profiles and views as people write them, and what pmtop says when they are wrong."""

import json
import os

import pytest

import harness

PROFILE = """\
version: 1
name: mine
about: Zähler für später
extends: software
events:
  FAULTS: page-faults
metrics:
  half: {formula: 0.5 * FAULTS, unit: faults, about: "Half, and no more"}
  twice: 4 * half
"""
VIEW = """\
version: 1
panes:
  - kind: task
    sort: each
    columns:
      - {formula: faults * 3, name: each, warn: 0.5}
      - {event: page-faults, name: faults}
"""
SHIPPED = sorted([*harness.ROOT.glob("profiles/*.yaml"), *harness.ROOT.glob("views/*.yaml")])


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def explain(*args, **options):
    return json.loads(harness.run("--explain", "-j", *args, **options).stdout)


def refusal(*args, **options):
    done = harness.run(*args, status=2, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def values_of_true(*args, **options):
    harness.need_perf()
    total = harness.records(*args, "--pane", "task", "--", "true", **options)[-1]
    return total["panes"]["task"]["total"]["values"]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_shipped_files_pass_the_check(path):
    assert f"{path.parent.name[:-1]} {path.stem}," in harness.run("--check", path).stdout


def test_the_check_takes_j(tmp_path):
    assert harness.records("--check", write(tmp_path / "v.yaml", VIEW)) == [
        {"kind": "view", "name": "v", "panes": 1}]
    path = write(tmp_path / "p.yaml", "match: {vendor: Nobody}\nmetrics: {a: 1, b: 2}\n")
    report, = harness.records("--check", path)
    assert "does not match" in report.pop("foreign")
    assert report == {"kind": "profile", "name": "p", "events": 0, "metrics": 2}
    assert ":1:1: " in refusal("-j", "--check", write(path, "metrcs: {}\n"))


def test_a_profile_computes_its_metrics(tmp_path):
    values = values_of_true("--profile", write(tmp_path / "p.yaml", PROFILE),
                            "-M", "half,twice", "-e", "page-faults")
    assert values["half"] * 2 == values["twice"] / 2 == values["page-faults"] > 0


def test_a_view_column_can_use_its_neighbour(tmp_path):
    values = values_of_true("--view", write(tmp_path / "v.yaml", VIEW))
    assert values["each"] == 3 * values["faults"] > 0


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.encode("utf-16"),
    "comments": lambda text: "# mine\n---\n" + text.replace("\n", "  # why\n") + "\n...\n",
    "trailing_marker": lambda text: text + "---\n",
    "quoted": lambda text: text.replace("version: 1", '"version": "1"'),
    "no_last_newline": str.rstrip,
    "folded": lambda text: text.replace("4 * half", "|\n    4 *\n    half"),
    "merged": lambda text: text.replace("{formula", "{<<: {unit: x, label: HALF}, formula"),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(tmp_path, form):
    clean = explain("--profile", write(tmp_path / "clean.yaml", PROFILE))
    assert clean["metrics"]["half"]["about"] == "Half, and no more"
    assert explain("--profile", write(tmp_path / "p.yml", SAVED[form](PROFILE))) == clean


def pane(text):
    return f"panes:\n  - {{kind: task, {text}}}\n"


@pytest.mark.parametrize("content, place, cause", [
    ("", "1:1", "empty"),
    ("- a\n", "1:1", "key: value"),
    ("version: 2\nfuture: 1\n", "1:10", "version 2"),
    ("metrcs: {}\n", "1:1", "did you mean metrics"),
    ("pane: []\n", "1:1", "did you mean panes"),
    ("metrics:\n\ta: 1\n", "2:1", "tab"),
    ("```yaml\nmetrics: {}\n```\n", "1:1", "Markdown"),
    ("metrics:\n  a: `msr/tsc/`\n", "2:6", "needs quotes"),
    ("metrics:\n  a:\n    unit: %\n", "3:11", "needs quotes"),
    ("version:\xa01\nmetrics:\xa0{}\n", "1:1", "no-break space"),
    ("version: 1\nabout:\xa0mine\nmetrics: {}\n", "2:1", "no-break space"),
    ("metrics:\n\xa0\xa0a: 1\n", "2:1", "no-break space"),
    ("panes:\n  -\xa0kind: cpu\n", "2:3", "no-break space"),
    ("panes:\n  - {kind: qqqqqq, columns: [ipc]}\n", "2:12", "see --pane"),
    ("metrics: {a: 1\n", "2:1", "from line 1"),
    ("about: caf\xe9 au lait\nmetrics: {}\n".encode("latin-1"), "1:12", "UTF-8"),
    ('about: "a\\e[2J"\n', "1:8", "control character"),
    ("metrics: {}\n---\nmetrics: {}\n", "3:1", "second document"),
    ("metrics:\n  a: 1\n  a: 2\n", "3:3", "duplicate key 'a', first on line 2"),
    ("metrics: *none\n", "1:10", "anchor"),
    ("metrics: &self {a: *self}\n", "1:20", "anchor"),
    ("metrics:\n  a: {formla: 1}\n", "2:7", "did you mean formula"),
    ("metrics:\n  a: {formula: max(1, 2)}\n", "2:23", "needs quotes"),
    ("metrics:\n  a: {unit: x}\n", "2:3", "needs a 'formula'"),
    ("metrics:\n  a: 1 + * 2\n", "2:10", "expected a number"),
    ("metrics:\n  a: '2 * page-falts'\n", "2:11", "page-faults"),
    ("metrics:\n  first: 1\n  b: 2 * frist\n", "3:10", "did you mean first"),
    ("metrics:\n  a: b\n  b: 1 + a\n", "3:10", "cycle"),
    ("extends: software\nmetrics:\n  tsc_mhz: bzy_mhz\n", "3:12", "cycle"),
    ("match: {pvr: 1}\nmetrics:\n  a: PM_NONE\n", "3:6", "PM_NONE"),
    ("metrics:\n  seconds: 1\n", "2:3", "reserved"),
    ("events: {a: cycles}\nmetrics: {a: 1}\n", "2:11", "both an event and a metric"),
    ("events:\n  a: cycels\n", "2:6", "cycles"),
    ("match: {pvr: 1}\nevents:\n  a: cpu/event=1\n", "3:6", "cpu/event=1"),
    ("match: {models: [5-1]}\n", "1:18", "range"),
    ("extends: generc\nmetrics: {}\n", "1:10", "did you mean generic"),
    ("extends: bad.yaml\nmetrics: {}\n", "1:10", "cycle"),
    ("verdicts: [{label: a, when: [ipx < 1]}]\n", "1:30", "unknown metric 'ipx'"),
    ("panes:\n  - {kind: tsk, columns: [ipc]}\n", "2:12", "did you mean task"),
    (pane("columns: [icp]"), "2:28", "did you mean ipc"),
    (pane("columns: [page-faults]"), "2:28", "{event: page-faults}"),
    (pane("columns: [ipc, ipc]"), "2:33", "second column"),
    (pane("columns: [ipc], sort: cpi"), "2:40", "no column 'cpi'"),
    (pane("columns: [{metric: ipc, warn: '0,5'}]"), "2:48", "a number such as 0.5"),
    (pane("columns: [{metric: ipc, style: pie}]"), "2:49", "unknown style"),
    (pane("columns: [{name: a, formula: b}, {name: b, formula: a}]"), "2:5", "refers to itself"),
    (pane("columns: []"), "2:5", "needs 'columns'"),
])
def test_a_mistake_is_named_with_its_place(tmp_path, content, place, cause):
    path = write(tmp_path / "bad.yaml", content)
    message = refusal("--check", path)
    assert f"{path}:{place}: " in message and cause in message


def doubling(first, step, count):
    return first + "".join(step.format(i + 1, i) for i in range(count))


@pytest.mark.parametrize("content", [
    "#" * (4 * 1024 * 1024 + 1),
    "metrics: " + "[" * 100000,
    doubling("a0: &a0 [x, x]\n", "a{0}: &a{0} [*a{1}, *a{1}]\n", 60),
    "a: &a " + "x" * 500000 + "\nb: [" + "*a," * 100 + "]\n",
    "a: &a x\nb: [" + "*a," * 5000 + "]\n",
    doubling("events:\n", "  e{0}: r{1}\n", 17000),
    doubling("metrics:\n", "  m{0}: {1}\n", 5000),
    doubling("metrics:\n  m0: 1\n", "  m{0}: m{1}\n", 100),
], ids="size nesting laughs long_alias aliases events metrics levels".split())
def test_a_file_past_a_limit_is_refused(tmp_path, content):
    assert "limit" in refusal("--check", write(tmp_path / "big.yaml", content))


def test_an_endless_file_is_refused():
    assert "limit" in refusal("--check", "/dev/zero")


def test_a_profile_can_come_from_a_pipe():
    assert explain("--profile", "/dev/stdin", input=PROFILE)["profile"] == "mine"


def test_a_users_file_can_extend_the_one_that_it_hides(tmp_path):
    write(tmp_path / "pmtop/profiles/software.yml",
          "extends: software\nmetrics:\n  fault_rate: 7\n")
    write(tmp_path / "pmtop/views/os.yaml",
          "extends: os\npanes: [{kind: task, add_columns: [{event: minor-faults}]}]\n")
    os.mkfifo(tmp_path / "pmtop/profiles/blocks.yaml")
    env = {"XDG_CONFIG_HOME": tmp_path}
    values = values_of_true("--view", "os", env=env)
    assert values["fault_rate"] == 7 and values["minor-faults"] > 0 and "cpu_pct" in values
    assert explain("-M", "fault_rate", env=env)["metrics"]["fault_rate"]["unit"] == "/s"


def test_a_users_profile_is_picked_only_by_its_match(tmp_path):
    env = {"XDG_CONFIG_HOME": None, "HOME": tmp_path}
    path = write(tmp_path / ".config/pmtop/profiles/mine.yaml", PROFILE)
    assert explain(env=env)["profile"] != "mine"
    write(path, PROFILE + "match: {vendor: Nobody}\n")
    assert explain(env=env)["profile"] != "mine"
    write(path, PROFILE + f"match: [{{vendor: Nobody}}, {{arch: {os.uname().machine}}}]\n")
    assert explain(env=env)["profile"] == "mine"


def test_a_foreign_formula_never_programs_its_codes(tmp_path):
    path = write(tmp_path / "p.yaml", "extends: software\nmatch: {vendor: Nobody}\n"
                 "metrics:\n  inline: 1 * `software/config=2/`\n")
    harness.need_perf()
    total = harness.records("--profile", path, "-M", "inline", "--", "true")[-1]
    quality = total["panes"]["task"]["total"]["quality"]["inline"]
    assert quality["state"] == "unsupported" and "does not match" in quality["reason"]


@pytest.mark.parametrize("option, typo, meant", [
    ("--profile", "power8", "power9"), ("--view", "cahce", "cache"), ("-M", "PAPI_L2_STN", "_STM")])
def test_a_mistyped_name_gets_the_nearest(option, typo, meant):
    assert meant in refusal("-b", "-n", 1, option, typo)


def test_the_overview_is_full_without_a_pmu():
    harness.need_bpf()
    record, = harness.records("--profile", "software", "-n", 1, "-d", 0.2)
    for kind, least in ("cpu", 8), ("task", 4):
        values = record["panes"][kind]["total"]["values"]
        assert sum(value is not None for value in values.values()) >= least, values


def test_a_metric_that_others_use_is_evaluated_once(tmp_path):
    """Written out, this formula would have 2^29 terms."""
    path = write(tmp_path / "deep.yaml", "extends: software\n"
                 + doubling("metrics:\n  m0: seconds / seconds\n", "  m{0}: m{1} + m{1}\n", 30))
    record, = harness.records("--profile", path, "--pane", "cpu", "-M", "m29", "-n", 1, "-d", 0.01)
    assert record["panes"]["cpu"]["total"]["values"]["m29"] == 2 ** 29
