"""A cause is named only after it was checked, and so is the absence of one."""

import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import records, run, workload
from simulated import Machine
from test_events import with_tracefs
from test_profiles import listing
from test_screen import expect
from watching import notes, without_perf


def with_capabilities(program, capabilities):
    harness.need_root()
    copy = harness.public.__wrapped__(program)
    subprocess.run([harness.need_program("setcap"), f"{capabilities}+ep", copy], check=True)
    return copy


def test_a_users_own_capable_server_is_not_just_called_anothers(spawn):
    harness.need_perf(unprivileged=True)
    server = with_capabilities(workload("busy"), "cap_net_bind_service")
    task = spawn(*harness.unprivileged_prefix(), server)
    harness.wait_until(lambda: Path(f"/proc/{task.pid}/comm").read_text() == "busy\n")
    record, = records("-n", 1, "-d", 0.05, "--pane", "function", "-p", task.pid, unprivileged=True)
    assert "file capabilities" in str(record)


def test_hidden_kernel_addresses_stay_hidden_and_the_true_cause_is_named():
    harness.need_cpu_perf()
    if harness.sanitized() or Path("/proc/sys/kernel/kptr_restrict").read_text() != "0\n":
        pytest.skip("needs kptr_restrict at 0, and no sanitizer")
    if harness.paranoid() < 2:
        pytest.skip("every user sees kernel addresses here")
    last = records("--pane", "function", "--", workload("kernel_loop"), 30,
                   binary=with_capabilities(harness.PMTOP, "cap_perfmon"),
                   prefix=harness.unprivileged_prefix())[-1]
    assert "CAP_SYSLOG" in notes(last) and "ffff" not in str(harness.rows(last, "function"))


def test_a_host_without_cgroup_v2_is_told_so():
    harness.need_namespaces()
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs/cgroup && exec "$@"',
            "-"]
    assert "no v2 cgroup" in notes(records("-n", 1, "-d", 0.05, "--view", "containers",
                                           prefix=hide)[0])


def test_a_cgroup_namespace_shows_no_path_above_its_root():
    harness.need_namespaces()
    record, = records("-n", 1, "-d", 0.2, "--pane", "cgroup", prefix=["unshare", "--cgroup"])
    names = [row["cgroup"] for row in harness.rows(record, "cgroup")]
    assert names and not [name for name in names if ".." in name]


def test_amds_missing_module_is_named(tmp_path):
    machine = Machine(tmp_path, processor=("AuthenticAMD", 0x19, 0x11))
    machine.core()
    assert "modprobe amd_uncore" in machine.run("-b", "-n", 1, "--view", "memory").stdout
    assert "modprobe amd_uncore" in machine.run("--doctor", status=None).stdout


def test_a_desktop_zen_assumes_no_memory_channels():
    metric, = [metric for metric in listing("metrics", "zen3") if metric["name"] == "mem_rate"]
    assert not metric.get("formula")


def test_what_cannot_be_measured_is_not_listed_as_available(tmp_path):
    machine = Machine(tmp_path)
    machine.core()
    for profile, name in ("generic", "mem_rate"), ("power9", "package_watts"):
        listed = machine.run("--list", "metrics", name, "--profile", profile).stdout
        assert name in listed and "not here" in listed


def test_papis_view_blames_the_missing_pmu(tmp_path):
    assert "no hardware PMU" in Machine(tmp_path).run("-b", "-n", 1, "--view", "papi").stdout


def test_a_tracepoint_that_adds_time_is_not_called_a_number_of_times():
    listed = run("--list", "events", "sched_stat_runtime", prefix=with_tracefs(True)).stdout
    assert "Nanoseconds" in listed


def test_a_replay_has_the_clock_that_led_its_sampling(tmp_path):
    harness.need_perf()
    run("--view", "hot", "--record", tmp_path / "r", "--", workload("nested"), "plain", 50)
    last = records("--replay", tmp_path / "r", "-e", "cpu-clock", "-M", "cpu_s")[-1]
    row = harness.rows(last, "function", symbol="inner")[0]
    assert "cpu_s" in row["quality"]["cpu-clock"]["reason"] and row["values"]["cpu_s"] > 0.01


def test_a_view_that_measured_nothing_claims_nothing(terminal):
    words = harness.command("-d", 0.05, "--pane", "cpu", "-e", "cycles", prefix=without_perf())
    assert "Nothing stands out" not in expect(terminal(words), "CPU 0…n/a")


def test_busy_cpus_stand_out_but_are_no_users_fault(screen, spawn):
    for cpu in harness.need_cpus(1):
        spawn("taskset", "-c", cpu, workload("busy"))
    harness.wait_until(lambda: "Nothing stands out" not in expect(screen("-d", 0.3), "●", "busy"))
    expect(screen("-d", 0.3, "-u", "daemon", "--pane", "cpu,task", width=160), "●", "CPU 0",
           "every task")


def test_a_task_is_found_by_the_end_of_a_long_command_line(screen, spawn):
    task = spawn("sh", "-c", "sleep 1000; :", ":".join(300 * ["/opt/a.jar"]), "org.example.Main")
    terminal = screen("-d", 0.05, "-p", task.pid)
    expect(terminal, f"▸ {task.pid} ")
    terminal.type("/example.Main\r")
    expect(terminal, "filter 'example.Main'", f"▸ {task.pid} ")


def test_the_view_list_says_what_can_be_measured_here(terminal):
    shown = terminal(harness.command(prefix=without_perf()), width=120)
    expect(shown, "CPU%")
    shown.keys("v")
    expect(shown, "cache…not here")


def test_a_short_commands_table_is_printed_once():
    assert run("-b", "-e", "page-faults", "--", shutil.which("true")).stdout.count("COMMAND") == 1
