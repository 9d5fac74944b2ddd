"""`-- COMMAND`: what is counted, what comes back, and what the command inherits."""

import os
import resource
import shutil
import signal
import subprocess

import harness
import pytest
from harness import records, rows, run, state, workload
from watching import Watch, add_up, total


def perf_stat(event, *command):
    done = subprocess.run(["perf", "stat", "-x,", "-e", event, "--", *command], text=True,
                          capture_output=True, env=harness.environment())
    return int(done.stderr.split(",")[0])


@pytest.mark.parametrize("source", ["descriptors", "bpf"])
def test_page_faults_agree_with_perf_stat_and_the_status_comes_back(source):
    harness.need_bpf() if source == "bpf" else harness.need_perf(unprivileged=True)
    command = ["env", workload("touch_pages"), "50000", "7"]
    last = records("-e", "page-faults", "--", *command, status=7, unprivileged=source != "bpf")[-1]
    assert (last["kind"], last["task_source"]) == ("total", source)
    assert total(last, "page-faults") == pytest.approx(perf_stat("page-faults", *command), 0.001)
    assert total(last, "page-faults") >= 50000


def test_without_bpf_children_are_in_the_commands_row_which_says_so():
    harness.need_perf(unprivileged=True)
    script = f"{workload('touch_pages')} 10000 & {workload('touch_pages')} 20000; wait"
    last = records("-e", "page-faults", "--", "sh", "-c", script, unprivileged=True)[-1]
    [row] = rows(last, "task")
    assert (row["comm"], row["includes"], row["exited"]) == ("sh", "children", True)
    assert 30000 <= row["values"]["page-faults"] < 30600


def test_with_threads_each_child_has_its_row_and_bystanders_have_none(spawn):
    harness.need_bpf()
    spawn("sh", "-c", f"while :; do {workload('touch_pages')} 100; done")
    script = f"{workload('touch_pages')} 10000; {workload('touch_pages')} 20000; :"
    last = records("-H", "-e", "page-faults", "--", "sh", "-c", script)[-1]
    found = [(row["comm"], round(row["values"]["page-faults"], -3)) for row in rows(last, "task")]
    assert found == [("touch_pages", 20000), ("touch_pages", 10000), ("sh", 0)]


def test_intervals_add_up_to_the_total():
    harness.need_perf()
    script = f"for i in 1 2 3 4; do {workload('touch_pages')} 5000; sleep 0.03; done"
    *intervals, last = records("-I", 20, "-e", "page-faults", "--", "sh", "-c", script)
    assert len(intervals) > 1
    assert sum(total(record, "page-faults") for record in intervals) == total(last, "page-faults")
    assert sum(record["interval_s"] for record in intervals) == pytest.approx(last["interval_s"])


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("sleep 0.1; exit 42", 42),
                                            ("kill -TERM $$", 143), ("kill -KILL $$", 137)])
@pytest.mark.parametrize("options", [["-I", 20], ["-I", 20, "-n", 1], ["-a"]])
def test_exit_status(script, status, options):
    assert records(*options, "--", "sh", "-c", script, status=status)[-1]["kind"] == "total"


def test_a_command_that_cannot_run(tmp_path):
    done = run("--", "no-such-program", status=127)
    assert done.stderr == "pmtop: cannot run no-such-program: No such file or directory\n"
    assert done.stdout == ""
    assert "Permission denied" in run("--", tmp_path, status=126).stderr


@pytest.mark.parametrize("options", [["-e", "nonsense"], ["-o", "/no/such/folder/file"]])
def test_bad_input_keeps_the_command_from_running(tmp_path, options):
    run(*options, "--", "touch", tmp_path / "ran", status=2)
    assert not (tmp_path / "ran").exists()


def test_a_signal_to_pmtop_goes_to_the_command(spawn):
    watch = Watch(spawn, "--", "sleep", "600")
    watch.process.send_signal(signal.SIGTERM)
    assert harness.parse_records(watch.process.stdout.read().decode())[-1]["kind"] == "total"
    assert watch.process.wait() == 128 + signal.SIGTERM


def test_the_command_gets_the_callers_limits_signals_and_descriptors():
    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 4096))
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    script = "ulimit -n; grep -E 'Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd"
    direct = subprocess.run(["sh", "-c", script], preexec_fn=restrict, capture_output=True,
                            text=True, stdin=subprocess.DEVNULL).stdout
    assert direct.startswith("64\n")
    assert run("-o", os.devnull, "--", "sh", "-c", script, preexec_fn=restrict).stdout == direct


def test_a_whole_machine_run_shows_cpus_and_other_tasks():
    harness.need_bpf()
    last = records("-a", "-e", "page-faults", "--", workload("touch_pages"), 20000)[-1]
    assert 20000 <= add_up(rows(last, "task", comm="touch_pages"), "page-faults")
    assert total(last, "page-faults", "cpu") >= 20000


def test_a_task_that_never_runs_on_the_counted_cpu_is_not_counted():
    harness.need_perf(unprivileged=True)
    counted, pinned = harness.need_cpus(2)[:2]
    last = records("-C", counted, "-e", "page-faults", "--", workload("touch_pages"), 5000,
                   prefix=["taskset", "-c", pinned], unprivileged=True)[-1]
    [row] = rows(last, "task")
    assert row["values"] == {"page-faults": None}
    assert state(row, "page-faults") == "not_counted"
    assert "other CPUs" in row["quality"]["page-faults"]["reason"]


def test_only_the_time_on_the_counted_cpu_is_counted_and_it_is_not_scaled_up():
    harness.need_perf()
    counted, other = harness.need_cpus(2)[:2]
    script = (f"taskset -c {counted} {workload('touch_pages')} 20000; "
              f"{workload('touch_pages')} 40000")
    [row] = rows(records("-d", 600, "-C", counted, "-e", "page-faults", "--", "sh", "-c", script,
                         prefix=["taskset", "-c", other])[-1], "task")
    assert 20000 <= row["values"]["page-faults"] < 20300
    assert state(row, "page-faults") == "exact"


IDENTITY = ["--", "grep", "-E", "^(Uid|Gid|Groups|CapPrm|CapEff|CapAmb)", "/proc/self/status"]


def test_under_sudo_the_command_runs_as_the_caller_and_is_still_counted(tmp_path):
    harness.need_root()
    harness.need_perf()
    lines = run("-j", "-e", "page-faults", "-o", tmp_path / "out", *IDENTITY,
                env={"SUDO_UID": harness.NOBODY, "SUDO_GID": harness.NOBODY}).stdout.splitlines()
    fields = {name: set(rest) for name, *rest in map(str.split, lines)}
    assert fields["Uid:"] == fields["Gid:"] == fields["Groups:"] == {str(harness.NOBODY)}
    assert fields["CapPrm:"] == fields["CapEff:"] == {"0" * 16}
    assert total(harness.parse_records((tmp_path / "out").read_text())[-1], "page-faults") > 20


def test_file_capabilities_serve_pmtop_and_not_the_command():
    harness.need_root()
    harness.need_bpf()
    if harness.sanitized():
        pytest.skip("the sanitizers do not run with file capabilities")
    binary = shutil.copy(harness.PMTOP, harness.public(harness.PMTOP).with_name("capable"))
    subprocess.run([harness.need_program("setcap"), "cap_bpf,cap_perfmon+ep", binary], check=True)
    text = run("-j", "-H", *IDENTITY, binary=binary, prefix=harness.unprivileged_prefix()).stdout
    assert text.count("\t" + "0" * 16) == 3
    assert '"task_source":"bpf"' in text and '"comm":"grep"' in text


def test_a_program_that_starts_no_task_needs_no_bpf():
    harness.need_bpf()
    alone = harness.records("-e", "page-faults", "--", "true")[-1]
    parent = harness.records("-e", "page-faults", "--", "env", "true")[-1]
    assert (alone["task_source"], parent["task_source"]) == ("descriptors", "bpf")
    assert harness.state(alone["panes"]["task"]["total"], "page-faults") == "exact"
