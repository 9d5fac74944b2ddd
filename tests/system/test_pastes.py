"""--replay of what perf stat printed, and --import-perf, on small inputs with known answers."""

import json

import pytest

import harness
from harness import records, rows, run
from simulated import Machine
from watching import total

TEXT = """
 Performance counter stats for './job':

     2{0}000{0}000{0}000      cycles                    #    2{1}000 GHz
     3{0}000{0}000{0}000      instructions              #    1{1}50  insn per cycle

       1{1}000000000 seconds time elapsed
"""
CSV = ("2000000000{0}{0}cycles{0}1000{0}100{1}00{0}{0}\n"
       "3000000000{0}{0}instructions{0}1000{0}100{1}00{0}{0}\n")
JSON = "".join(f'{{"counter-value" : "{count}{{0}}000000", "unit" : "", "event" : "{name}", '
               '"event-runtime" : 1000, "pcnt-running" : 100{0}00}\n'
               for name, count in (("cycles", 2000000000), ("instructions", 3000000000)))
PLAIN = TEXT.format(",", ".")
EVENTS = [
    {"EventName": "LOADS.MISS", "EventCode": "0xd1", "UMask": "0x20", "CounterMask": "2"},
    {"EventName": "LOADS.ALL", "EventCode": "0xd0,0xd2", "UMask": "0x81"}]
METRICS = [
    {"MetricName": "missing", "MetricExpr": "LOADS.MISS / LOADS.ALL", "ScaleUnit": "100%",
     "MetricGroup": "TopdownL1", "MetricThreshold": "missing > 0.2", "BriefDescription": "Misses"},
    {"MetricName": "half", "MetricExpr": "missing / 2 if #SMT_on else cpu@LOADS.ALL\\,cmask\\=1@ "
     "/ LOADS.ALL", "ScaleUnit": "100%", "MetricGroup": "missing_group"},
    {"MetricName": "newer", "MetricExpr": "aggr_nr(LOADS.ALL)"}]


def replay(text, *args, **options):
    return records("--replay", "-", "--profile", "generic", *args, input=text, **options)[-1]


@pytest.mark.parametrize("text", [
    PLAIN, TEXT.format(".", ","), TEXT.format("\u202f", ","), TEXT.format("", "."),
    PLAIN.replace("\n", "\r\n"), "\ufeff" + PLAIN, PLAIN.encode("utf-16"),
    "".join(f"> {line}\n" for line in PLAIN.split("\n")), f"$ perf stat ./job\n```{PLAIN}```\nWhy?",
    CSV.format(",", "."), CSV.format(";", ","), CSV.format(",", ","),
    JSON.replace("{0}", "."), JSON.replace("{0}", ",")], ids=range(14))
def test_every_form_gives_the_same_figure(text):
    assert total(replay(text, "-M", "ipc"), "ipc", "cpu") == 1.5


def test_lines_for_each_cpu_become_rows():
    last = replay("CPU0   1,000   cycles\nCPU7   3,000   cycles\n"
                  "CPU0   2,000   instructions\nCPU7   1,500   instructions\n", "-M", "ipc")
    assert {row["cpu"]: row["values"]["ipc"] for row in rows(last, "cpu")} == {0: 2, 7: 0.5}


def test_a_count_that_perf_lacked_is_no_zero():
    last = replay(PLAIN.replace("3,000,000,000", "<not counted>"), "-M", "ipc")
    assert total(last, "ipc", "cpu") is None


def test_a_multiplexed_count_says_so():
    last = replay(PLAIN.replace("insn per cycle", "insn per cycle (49.98%) <- low (why?)"), "-M",
                  "ipc")
    assert harness.state(last["panes"]["cpu"]["total"], "ipc") == "scaled"


def test_what_perf_prints_here(tmp_path):
    harness.need_perf()
    for form in [], ["-x,"], ["-j"]:
        with harness.started("perf", "stat", *form, "-o", tmp_path / "out", "-e", "page-faults",
                             harness.workload("touch_pages"), 5000) as perf:
            perf.wait()
        last = replay((tmp_path / "out").read_text())
        assert any(5000 <= value < 5200
                   for value in last["panes"]["cpu"]["total"]["values"].values())


def test_other_text_is_refused():
    assert "no counts" in run("-j", "--replay", "-", input="time,kind\n", status=2).stderr


@pytest.fixture
def imported(tmp_path):
    model = tmp_path / "arch/x86/example"
    model.mkdir(parents=True)
    model.with_name("mapfile.csv").write_text("id,version,folder,type\n"
                                              "GenuineIntel-6-(3F|40),v1,example,core\n")
    (model / "cache.json").write_text(json.dumps(EVENTS))
    (model / "metrics.json").write_text(json.dumps(METRICS))
    done = run("--import-perf", tmp_path / "arch", "--cpu", "GenuineIntel-6-3F-2", "-o",
               tmp_path / "example.yaml")
    assert "1 metric" in done.stderr
    return tmp_path / "example.yaml"


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path, processor=("GenuineIntel", 6, 0x3f))
    machine.core(others=None)
    for config, per_ns in (0x20020d1, 0.3), (0x81d0, 1), (0x10081d0, 0.5):
        machine.event("cpu", config, per_ns)
    machine.task(100, cpu=0)
    return machine


def test_imported_events_metrics_and_thresholds(imported, machine):
    record, = machine.records("-n", 1, "--profile", imported, "-M", "missing,half,newer", "-e",
                              "loads.miss")
    row = rows(record, "cpu")[0]
    assert row["values"] == {"missing": pytest.approx(30), "half": pytest.approx(50), "newer": None,
                             "loads.miss": pytest.approx(3e8, rel=1e-3)}
    assert "aggr_nr" in row["quality"]["newer"]["reason"] and row["past_threshold"] == ["missing"]


def test_a_node_is_counted_only_once_it_is_opened(imported, machine, terminal):
    roots, env = machine.start(log=True)
    window = terminal(harness.command(*roots, "--profile", imported, "--view", "topdown",
                                      binary=harness.PMTOP_SIM), env=env, width=100, height=40)
    window.wait_for("30.0")
    assert "half" not in window.capture()
    window.keys("T", "Enter")
    window.wait_for(lambda shown: any("half" in line and "50.0" in line
                                      for line in shown.split("\n")))


def test_an_unknown_model_is_named(imported):
    done = run("--import-perf", imported.with_name("arch"), "--cpu", "GenuineIntel-6-41", status=2)
    assert "GenuineIntel-6-41" in done.stderr


def test_an_unknown_name_gets_the_command_that_imports_it():
    assert "--import-perf" in run("-n", 1, "-M", "tma_memory_bound", status=2).stderr


def test_the_self_test_checks_what_counts_and_skips_the_rest():
    harness.need_perf()
    checks = {check["name"]: check for check in records("--selftest", status=None)[0]["checks"]}
    assert checks["page faults"]["state"] == "passed"
    assert all(check["reason"] for check in checks.values() if check["state"] == "skipped")


def test_the_self_test_fails_a_wrong_formula(tmp_path):
    harness.need_perf()
    (tmp_path / "p.yaml").write_text("extends: software\nmetrics: {fault_rate: 2*faults/seconds}")
    check = records("--selftest", "--profile", tmp_path / "p.yaml", status=1)[0]["checks"][0]
    assert check["state"] == "failed" and check["got"] == pytest.approx(2, rel=0.01)
