"""The command line: what it selects, and one clear message for what it cannot mean."""

import os
import re
import threading

import harness
import pytest
from harness import records, rows, run
from watching import total

QUICK = ["-n", 1, "-I", 50]


@pytest.mark.parametrize("args, message", [
    (["--veiw", "os"], "unknown option --veiw; did you mean --view?"),
    (["-Q"], "unknown option -Q"),
    (["-n"], "-n needs an argument"),
    (["--raw=1"], "takes no argument"),
    (["ls"], "a command goes after --"),
    (["--"], "no command follows --"),
    (["-n", "0"], "-n '0': expected a whole number"),
    (["-n", "3x"], "-n '3x'"),
    (["--top", "-1"], "--top '-1'"),
    (["-d", "0,5"], "expected seconds, such as 0.5"),
    (["-d", "nan"], "expected seconds"),
    (["-I", "9"], "use 10 ms to 24 hours"),
    (["-d", "1e30"], "use 10 ms to 24 hours"),
    (["-p", "1,,2"], "-p ''"),
    (["-p", "2147483647"], "there is no process 2147483647"),
    (["-t", "2147483647"], "there is no thread 2147483647"),
    (["-u", "no such user"], "there is no user 'no such user'"),
    (["-C", "3-1"], "expected a form like 0-3,8"),
    (["-C", ""], "-C names no CPU"),
    (["-C", "8191"], "there is no CPU 8191"),
    (["-C", "99999999999999999999"], "ids end at 8191"),
    (["--pane", "tasks"], "unknown pane 'tasks'"),
    (["--format", "xml"], "xml"),
    (["-j", "-x,"], "two formats"),
    (["-F", "99", "-c", "1000"], "either -F or -c"),
    (["-a", "-p", "1"], "cannot go with -p"),
    (["--replay", "x", "-p", "1"], "a recording keeps its scope"),
    (["--record", "-", "-j"], "--record - takes standard output"),
    (["--cpu", "0"], "use -C"),
    (["--explain", "--doctor"], "use one of"),
    (["--procfs", "/no/such"], "--procfs /no/such: No such file"),
    (["--sort", "cpu_ptc"], "did you mean cpu_pct"),
    (["-M", "cpu_ptc"], "cpu_pct"),
    (["-M", "cpu_pct,"], "name is missing"),
    (["-e", "cpu_pct"], "use -M cpu_pct"),
    (["-M", "x=1+"], "column 'x': expected a number"),
    (["-M", "x=page-fualts/seconds"], "page-faults"),
    (["-M", "=1"], "write NAME=FORMULA"),
    (["-M", "a=b+1,b=a+1"], "refers to itself"),
    (["-e", ",".join(["cs"] * 1025)], "1024"),
    (["-e", "bad\x1b[2Jname"], "bad?[2Jname"),
])
def test_bad_input_gets_one_line_and_status_2(args, message):
    done = run(*args, status=2)
    assert done.stdout == ""
    assert done.stderr.startswith("pmtop: ") and done.stderr.count("\n") == 1
    assert message in done.stderr


def test_p_with_a_thread_points_to_t():
    told = []
    thread = threading.Thread(
        target=lambda: told.append(run("-p", threading.get_native_id(), status=2).stderr))
    thread.start()
    thread.join()
    assert f"is a thread of process {os.getpid()}: use -t" in told[0]


def test_help_names_every_option_and_version_the_program():
    source = (harness.ROOT / "src/app/options.c").read_text()
    known = set(re.findall(r'\{ "(--?[a-zA-Z-]+)", take_', source))
    offered = set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", run("--help").stdout))
    assert len(known) > 50
    assert offered == known
    assert re.fullmatch(r"pmtop \d+\.\d+\.\d+\n", run("--version").stdout)


def test_help_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in run("--help", stdout=full, status=1).stderr


def test_columns_come_in_the_order_given_and_formulas_can_use_them():
    harness.need_perf()
    last = records("-e", "page-faults,software/config=2,name=pf/", "-M", "cpu_pct,twice=2*pf",
                   "-M", "none=page-faults-pf", "-M", "least = min(twice, 7), odd=1/(pf-pf)",
                   "--", harness.workload("touch_pages"), 1000)[-1]
    [row] = rows(last, "task")
    values = row["values"]
    assert list(values) == ["page-faults", "pf", "cpu_pct", "twice", "none", "least", "odd"]
    assert (values["twice"], values["none"], values["least"]) == (2 * values["page-faults"], 0, 7)
    assert (values["odd"], harness.state(row, "odd")) == (None, "undefined")


def test_a_rate_is_the_count_over_the_interval():
    harness.need_perf()
    last = records("-e", "page-faults", "-M", "fault_rate", "--", harness.workload("touch_pages"),
                   9000)[-1]
    assert total(last, "fault_rate") == pytest.approx(
        total(last, "page-faults") / last["interval_s"], rel=1e-6)


@pytest.mark.parametrize("kinds", ["cpu", "task", "task,cpu", "cgroup", "uncore", "engine,gpu"])
def test_pane_picks_the_panes_and_gives_each_columns(kinds):
    [record] = records(*QUICK, "--pane", kinds)
    assert list(record["panes"]) == kinds.split(",")
    assert all(pane["total"]["values"] for pane in record["panes"].values())


def test_sort_and_top(spawn):
    spawn("sh", "-c", "while :; do :; done")
    spawn(harness.workload("pingpong"), 10**9)
    [record] = records("-n", 1, "-d", 0.3, "--sort", "switch_rate", "--top", 3)
    rates = [row["values"]["switch_rate"] for row in rows(record, "task")]
    assert len(rates) == 3 and rates == sorted(rates, reverse=True)
    assert len(rows(record, "cpu")) == os.cpu_count()


def test_the_default_view_has_numbers_on_any_machine():
    [record] = records("-n", 1, "-d", 0.3)
    for pane in "cpu", "task":
        assert sum(value is not None
                   for value in record["panes"][pane]["total"]["values"].values()) >= 4


def test_a_pane_without_devices_is_one_line_in_text(tmp_path):
    text = run("-b", "-n", 1, "-I", 10, "--sysfs", tmp_path, "--pane", "uncore").stdout
    assert "total" not in text and text.count("note:") == 1


def test_the_order_of_a_formulas_terms_does_not_choose_its_pane():
    first, second = (set(harness.records("-n", 1, "-d", 0.01, "-M", formula)[0]["panes"])
                     for formula in ("x=engine_busy_pct*2", "x=2*engine_busy_pct"))
    assert first == second


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    harness.need_perf()
    folder = tmp_path_factory.mktemp("recordings")
    for name, words in ("plain", ["-e", "page-faults"]), ("stacks", ["-g"]):
        harness.run("--record", folder / name, *words, "--", harness.workload("nested"), "plain",
                    50)
    return folder


@pytest.mark.parametrize("context, option", [
    ("-j", "-F 99"), ("-j", "-d 5"), ("-j", "-a"), ("--format folded", "--top 1"),
    ("--format folded", "-H"), ("--format prometheus", "--raw")])
def test_an_option_without_effect_on_a_replay_is_named(recordings, context, option):
    done = harness.run("--replay", recordings / "stacks", *context.split(), *option.split())
    assert f"{option.split()[0]} has no effect" in done.stderr


@pytest.mark.parametrize("name, words, remedy", [("plain", [], "-g"),
                                                 ("stacks", ["--off-cpu"], "--off-cpu")])
def test_stacks_that_a_recording_lacks_are_refused(recordings, name, words, remedy):
    done = harness.run("--replay", recordings / name, "--format", "folded", *words, status=1)
    assert done.stdout == "" and f"record with {remedy}" in done.stderr


def test_a_replay_knows_an_events_other_name(recordings):
    last = harness.records("--replay", recordings / "plain", "-e", "page-faults,faults")[-1]
    values = last["panes"]["task"]["total"]["values"]
    assert values["faults"] == values["page-faults"] > 0


@pytest.mark.parametrize("words, note", [(["faults/period=7/", "-F", 99], "not -F"),
                                         (["task-clock,faults/period=7/"], "has no effect")])
def test_a_rate_that_is_not_used_is_named(words, note):
    harness.need_perf()
    last = harness.records("--pane", "function", "-e", *words, "--",
                           harness.workload("touch_pages"), 5000)[-1]
    assert any(note in each["text"] for each in last["notes"])
