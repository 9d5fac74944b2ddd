"""Event spellings, diagnosis, --list, --explain and --doctor, on the real kernel."""

import errno
import os
import re
import subprocess
from pathlib import Path

import pytest

import harness
from harness import records, rows, run, state

NO_SUCH_EVENT = "software/config=9999/"
TRACEFS = "/sys/kernel/tracing"


def report(*args, **options):
    only, = records(*args, **options)
    return only


def explained(*args, **options):
    """Every event of --explain, in the order of its groups."""
    plan = report("--explain", *args, **options)
    return [event for group in plan["groups"] for event in group["events"]] + plan["unresolved"]


def checks(**options):
    return {check["name"]: check for check in report("--doctor", **options)["checks"]}


@pytest.fixture
def sysfs(tmp_path):
    """A saved tree with the format and event files of real POWER7, AMD and Intel PMUs."""
    files = {
        "cpu/type": "4", "cpu/format/event": "config:0-7,32-35", "cpu/format/umask": "config:8-15",
        "cpu/format/edge": "config:18", "cpu/format/ldlat": "config1:0-15",
        "cpu/events/PM_CMPLU_STALL_DFU": "config=0x2003c",
        "cpu/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
        "hv_24x7/type": "9001", "hv_24x7/cpumask": "0", "hv_24x7/format/offset": "config:32-63",
        "hv_24x7/format/chip": "config2:16-31", "hv_24x7/events/reads": "offset=0x18,chip=?",
        "hv_24x7/events/reads.scale": "0.5", "hv_24x7/events/reads.unit": "MB",
    }
    for name, text in files.items():
        path = tmp_path / "bus/event_source/devices" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    return tmp_path


@pytest.mark.parametrize("spec, wanted", [
    ("cycles", {"type": 0, "config": "0x0"}),
    ("branch-instructions", {"type": 0, "config": "0x4"}),
    ("dTLB-store-misses", {"type": 3, "config": "0x10103"}),
    ("LLC-misses", {"type": 3, "config": "0x10002"}),
    ("L1-dcache-misses", {"type": 3, "config": "0x10000"}),
    ("cpu/cycles,period=1000/", {"type": 0, "config": "0x0"}),
    ("cycles/period=100000/u", {"type": 0, "flags": ["exclude_kernel", "exclude_hv"]}),
    ("cs", {"type": 1, "config": "0x3"}),
    ("task-clock", {"type": 1, "config": "0x1", "unit": "ns"}),
    ("r2003c", {"type": 4, "config": "0x2003c"}),
    ("cpu/r2003c/", {"type": 4, "config": "0x2003c"}),
    ("cpu/PM_CMPLU_STALL_DFU/", {"type": 4, "config": "0x2003c"}),
    ("pm_cmplu_stall_dfu", {"type": 4, "config": "0x2003c"}),
    ("cpu/event=mem-loads/", {"config": "0x1cd", "config1": "0x3"}),
    ("cpu/instructions/", {"type": 0, "config": "0x1"}),
    ("L2-misses", {"type": 3, "config": "0x10002"}),
    ("cpu/event=0x1a0/", {"config": "0x1000000a0"}),
    ("cpu/event=60,umask=0x2,edge/", {"config": "0x4023c"}),
    ("cpu/mem-loads/", {"config": "0x1cd", "config1": "0x3"}),
    ("cpu/mem-loads,ldlat=48/", {"config": "0x1cd", "config1": "0x30"}),
    ("cpu/event=0x3c,name=x/u", {"name": "x", "flags": ["exclude_kernel", "exclude_hv"]}),
    ("cpu/event=0x3c,name='a,b/c',period=100003/", {"name": "a,b/c", "config": "0x3c"}),
    ("hv_24x7/reads,chip=2/", {"type": 9001, "config": "0x1800000000", "config2": "0x20000",
                               "scale": 0.5, "unit": "MB"}),
    ("cycles:u", {"flags": ["exclude_kernel", "exclude_hv"]}),
    ("cycles:uIHpp", {"flags": ["exclude_kernel", "exclude_hv", "exclude_idle", "exclude_guest"],
                      "precise": 2}),
    ("{cycles:u}:h", {"name": "cycles:u", "flags": ["exclude_kernel"]}),
    ("PERF_COUNT_SW_PAGE_FAULTS_MIN", {"type": 1, "config": "0x5"}),
    ("perf::PERF_COUNT_HW_CACHE_LL:WRITE:MISS:u", {"type": 3, "config": "0x10102",
                                                   "flags": ["exclude_kernel", "exclude_hv"]}),
])
def test_a_spelling_has_perfs_encoding(sysfs, spec, wanted):
    event, = explained("--sysfs", sysfs, "-e", spec)
    assert {key: event.get(key) for key in wanted} == wanted


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm has only its own tables")
def test_libpfms_vendor_names(sysfs):
    env = {"LIBPFM_ENCODE_INACTIVE": "1"}
    event, = explained("--sysfs", sysfs, "-e", "skx::MEM_LOAD_RETIRED:L2_MISS:c=2:u", env=env)
    assert int(event["config"], 16) & 0xff00ffff == 0x20010d1
    assert event["flags"] == ["exclude_kernel", "exclude_hv"]
    done = run("--explain", "-e", "skx::MEM_LOAD_RETIRED:L9_MISS", env=env, status=2)
    assert "attribute" in done.stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm has only its own tables")
@pytest.mark.parametrize("spec, right", [
    ("icx::TOPDOWN:BACKEND_BOUND_SLOTS", {"0x2a4", "0x8300"}),
    ("spr::topdown.bad_spec_slots:u", {"0x4a4", "0x8100"})])
def test_a_top_down_name_does_not_select_a_fixed_counter(sysfs, spec, right):
    options = {"env": {"LIBPFM_ENCODE_INACTIVE": "1"}}
    done = run("--sysfs", sysfs, "--explain", "-e", spec, status=None, **options)
    assert re.search(r"config=(\w+)", done.stdout)[1] in right
    slots, = explained("--sysfs", sysfs, "-e", "icx::TOPDOWN:SLOTS", **options)
    assert slots["config"] == "0x400"


def test_events_work_when_libpfm_does_not_know_the_processor(sysfs):
    env = {"LIBPFM_FORCE_PMU": "no_such_model"}
    events = explained("--sysfs", sysfs, "-e", "cycles,cpu/mem-loads/,r11,faults", env=env)
    assert sorted(event["config"] for event in events) == ["0x0", "0x11", "0x1cd", "0x2"]
    assert checks(env=env)["event_names"]["state"] == "unsupported"


@pytest.mark.parametrize("spec, said", [
    ("cycels", "did you mean cycles"),
    ("page_fault:u", "did you mean page-faults"),
    ("cpu/mem-lods/", "did you mean mem-loads"),
    ("cpu/evnt=1/", "did you mean event"),
    ("hv_24x8/reads/", "did you mean hv_24x7"),
    ("qqqqqqqq", "--list events"),
    ("cycles:x", "unknown modifier 'x'"),
    ("cycles:pppp", "ppp"),
    ("{cycles}:z", "unknown modifier 'z'"),
    ("cpu/umask=0x100/", "does not fit"),
    ("cpu/event=zz/", "expected a number"),
    ("cpu/event=1", "closing '/'"),
    ("hv_24x7/reads/", "chip=NUMBER"),
    ("r1ffffffffffffffff", "unknown event"),
    ("{cycles,faults", "closing '}'"),
    ("{cycles,{faults}}", "nested"),
    ("cycles}", "expected a comma"),
    ("cycles,,faults", "missing"),
    ("{}", "missing"),
    ("no_such_system:*", "matches no tracepoint"),
    ("../../etc/passwd", "event '"),
    pytest.param("a" * 600, "longer than", id="long"),
    pytest.param(",".join(f"r{n}" for n in range(1025)), "more than 1024", id="many"),
])
def test_a_bad_event_gets_one_message(sysfs, spec, said):
    done = run("--sysfs", sysfs, "-n", 1, "-e", spec, status=2)
    assert said in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_equal_events_are_opened_once_and_written_groups_stay():
    harness.need_perf()
    plan = report("--explain", "-e", "faults,task-clock,page-faults,{minor-faults,faults}")
    assert [[event["serves"] for event in group["events"]] for group in plan["groups"]] == [
        [["faults", "page-faults"], ["task-clock"]], [["minor-faults"], ["faults#2"]]]


@pytest.mark.parametrize("events", [
    f"{{{NO_SUCH_EVENT},page-faults,task-clock}}", f"{{page-faults,task-clock,{NO_SUCH_EVENT}}}",
    f"page-faults,{NO_SUCH_EVENT},task-clock"])
def test_a_bad_member_costs_only_itself(events):
    harness.need_perf()
    total = records("-e", events, "--", "true")[-1]["panes"]["task"]["total"]
    assert total["values"]["page-faults"] > 10 and total["values"]["task-clock"] > 0
    assert (total["values"][NO_SUCH_EVENT], state(total, NO_SUCH_EVENT)) == (None, "unsupported")
    refused, = [event for event in explained("-e", events) if "refused" in event]
    assert (refused["type"], refused["config"]) == (1, hex(9999))


def test_a_machine_without_a_pmu_says_so():
    harness.need_perf()
    devices = Path("/sys/bus/event_source/devices")
    if [*devices.glob("cpu"), *devices.glob("*/cpus")]:
        pytest.skip("this machine has a PMU")
    events = explained("-e", "cycles,r2003c,cpu/event=0x3c/")
    assert [event["refused"].split(":")[0] for event in events] == 3 * ["no hardware PMU"]
    assert "no hardware PMU" in checks()["core_pmu"]["detail"]


def test_without_privilege_counts_are_user_mode_or_denied():
    harness.need_perf(unprivileged=True)
    if harness.paranoid() < 2:
        pytest.skip("anyone may count in kernel mode here")
    events = {event["name"]: event for event in explained(
        "-e", "faults,faults:u,faults:k,task-clock,cs,migrations", unprivileged=True)}
    assert events["faults"]["note"].startswith("user mode only")
    assert "note" not in events["task-clock"] and "note" not in events["faults:u"]
    for name in "faults:k", "cs", "migrations":
        assert "perf_event_paranoid=1" in events[name]["refused"]


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOSYS])
def test_a_seccomp_filter_is_not_taken_for_paranoia(code):
    prefix = [harness.workload("without_perf"), code]
    for check in map(checks(prefix=prefix).get, ("tasks", "cpus")):
        assert check["state"] == "denied" and "seccomp" in check["detail"]
        assert "paranoid" not in check["detail"]
    row = rows(records("-n", 1, "-d", 0.1, "-e", "alignment-faults", prefix=prefix)[0], "cpu")[0]
    assert state(row, "alignment-faults") == "denied"
    assert "seccomp" in row["quality"]["alignment-faults"]["reason"]


def test_running_out_of_descriptors_is_named():
    harness.need_perf()
    group = "{" + ",".join(f"software/config=2,name=e{n}/" for n in range(30)) + "}"
    events = explained("-e", group, prefix=["prlimit", "--nofile=16"])
    refusals = {event["refused"] for event in events if "refused" in event}
    assert len(refusals) == 1 and "ulimit -n" in refusals.pop()
    assert "refused" not in events[0]


def with_tracefs(mounted):
    """A private mount namespace, with tracefs or certainly without."""
    harness.need_namespaces()
    if "tracefs" not in Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no tracefs")
    mount = f"mount -t {'tracefs' if mounted else 'tmpfs'} none {TRACEFS}"
    hide = f"umount -q {TRACEFS}; mount -t tmpfs none /sys/kernel/debug"
    return ["unshare", "--mount", "sh", "-c", f'{hide}; {mount} && exec "$@"', "-"]


def test_a_tracepoint_counts_each_pass():
    harness.need_cpu_perf()
    prefix, event = with_tracefs(True), "sched:sched_process_fork"
    total = records("-e", event, "--", "sh", "-c", "for i in 1 2 3 4 5 6 7; do (:); done; :",
                    prefix=prefix)[-1]["panes"]["task"]["total"]
    assert total["values"] == {event: 7}
    assert "did you mean sched:sched_switch" in run("-e", "sched:sched_swich", prefix=prefix,
                                                    status=2).stderr
    assert event in run("--list", "events", "process_fork", prefix=prefix).stdout


def test_without_tracefs_a_tracepoint_gives_the_mount_command():
    harness.need_cpu_perf()
    event = "sched:sched_switch"
    record, = records("-n", 1, "-d", 0.1, "-e", f"{event},cpu-clock", prefix=with_tracefs(False))
    row = rows(record, "cpu")[0]
    assert state(row, event) == "unsupported" and row["values"]["cpu-clock"] > 0
    assert f"mount -t tracefs nodev {TRACEFS}" in row["quality"][event]["reason"]


def test_every_listed_event_can_be_named(sysfs):
    listed = report("--sysfs", sysfs, "--profile", "power9", "--list", "events")["events"]
    sources = {event["name"]: event["source"] for event in listed}
    assert [sources[name] for name in ("cycles", "cs", "cpu/mem-loads/", "PM_RUN_CYC")] == [
        "hardware", "software", "cpu", "profile"]
    assert not [name for name in sources if ".scale" in name]
    names = [name for name, source in sources.items()
             if source in ("hardware", "software", "cpu", "profile")]
    run("--sysfs", sysfs, "--profile", "power9", "--explain", "-e", ",".join(names))


def test_a_search_word_matches_names_and_descriptions():
    found = report("--list", "events", "MISPREDICTED")["events"]
    assert "branch-misses" in [event["name"] for event in found]
    assert all("mispredicted" in str(event).lower() for event in found)
    nothing = run("--list", "events", "qqqqqq")
    assert not nothing.stdout and "no events match" in nothing.stderr


@pytest.mark.parametrize("subject, name", [
    ("events", "page-faults"), ("metrics", "cpu_pct"), ("profiles", "power9"),
    ("views", "overview"), ("pmus", "hv_24x7")])
def test_text_and_json_list_the_same(sysfs, subject, name):
    names = [row["name"] for row in report("--sysfs", sysfs, "--list", subject)[subject]]
    lines = run("--sysfs", sysfs, "--list", subject).stdout.splitlines()
    assert name in names and [line.split()[0] for line in lines[-len(names):]] == names


def test_names_from_sysfs_cannot_reach_the_terminal(sysfs):
    (sysfs / "bus/event_source/devices/cpu/events" / os.fsdecode(b"a\x1b[2J\xff")).write_text("x\a")
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", run("--sysfs", sysfs, "--list", "events").stdout)
    assert report("--sysfs", sysfs, "--list", "events", "[2J")["events"]


def test_explain_covers_every_metric_of_another_machines_profile():
    plan = report("--explain", "--profile", "power9")
    listed = report("--list", "metrics", "--profile", "power9")["metrics"]
    assert {*plan["metrics"], *plan["unsupported"]} == {metric["name"] for metric in listed}
    assert plan["metrics"]["PAPI_L1_DCM"]["formula"] == "PM_LD_MISS_L1_ALT + PM_ST_MISS_L1"
    configs = {event["name"]: event["config"] for group in plan["groups"]
               for event in group["events"]}
    assert configs["PM_ST_MISS_L1"] == "0x300f0"


def test_explain_as_text():
    harness.need_perf()
    text = run("--explain", "-e", f"task-clock,{NO_SUCH_EVENT}", "-M", "twice=2*cpu_pct").stdout
    assert re.search(r"Group 1, on software:\n  task-clock +type=1 config=0x1 unit=ns", text)
    assert re.search(r"Left out:\n  software/config=9999/ .*config=0x270f.*\n.*no such event", text)
    assert re.search(r"twice +2\*cpu_pct\n  cpu_pct +100 ", text)


def test_doctor_agrees_with_what_the_machine_allows():
    harness.need_bpf()
    found = checks()
    assert [found[name]["state"] for name in ("proc", "tasks", "kernel", "cpus", "bpf",
                                              "sampling")] == 6 * ["ok"]
    text = run("--doctor").stdout
    assert all(check["title"] in text and check["detail"] in text for check in found.values())


@pytest.mark.parametrize("action", [["--list", "events"], ["--explain"], ["--doctor", "-j"]])
def test_a_full_disk_is_an_error_and_a_closed_pipe_is_not(action):
    with open("/dev/full", "w") as full:
        assert "No space left" in run(*action, stdout=full, status=1).stderr
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(harness.command(*action), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert not done.stderr


def test_a_breakpoint():
    harness.need_perf()
    event, = explained("-e", "mem:0x404020/8:w")
    assert (event["type"], event["config1"], event["config2"]) == (5, "0x404020", "0x8")


def test_wildcards_and_filters_of_tracepoints():
    harness.need_cpu_perf()
    script = "for i in 1 2 3; do (:); done; /bin/true; :"

    def counted(*words):
        return records(*words, "--", "sh", "-c", script,
                       prefix=with_tracefs(True))[-1]["panes"]["task"]["total"]["values"]

    assert counted("-e", "sched:sched_process_f*k") == {"sched:sched_process_fork": 4}
    assert counted("-e", "sched:sched_process_exec", "--filter", 'filename == "/bin/true"') == {
        "sched:sched_process_exec": 1}
    assert counted("-e", "?ched:sched_process_f*k:k") == {"sched:sched_process_fork:k": 4}
    assert counted("-e", "sched:sched_process_exit:k,sched:sched_process_wait", "--filter",
                   "comm == 'true'", "--filter", "pid > 0") == {
        "sched:sched_process_exit:k": 1, "sched:sched_process_wait": 0}


@pytest.mark.parametrize("odd, plain", [
    ("{faults,duration_time}:u", "faults:u"), ("Group{faults}", "faults"), ("faults:", "faults"),
    ("faults :u", "faults:u"), ("mem:0x404020/0x8:w", "mem:0x404020/8:w"),
    ("msr/event=tsc/", "msr/tsc/"), ("msr/tsc=1/", "msr/tsc/"), ("tsc//", "msr/tsc/")])
def test_perfs_rarer_spellings(odd, plain):
    harness.need_perf()
    if "tsc" in odd and not os.path.exists("/sys/bus/event_source/devices/msr"):
        pytest.skip("no msr PMU")
    keys = "type", "config", "config1", "config2", "flags", "refused"
    (first,), (second,) = explained("-e", odd), explained("-e", plain)
    assert [first.get(key) for key in keys] == [second.get(key) for key in keys]


@pytest.mark.parametrize("event", ["uprobe:{}:long_loop", "mem:0xffffffff81000000:w"])
def test_what_only_root_may_count_says_so(event):
    harness.need_perf(True)
    if harness.paranoid() < 2 or not os.path.exists("/sys/bus/event_source/devices/uprobe"):
        pytest.skip("needs uprobes, and kernel mode to be forbidden")
    refused, = explained("-e", event.format(harness.workload("two_loops")), unprivileged=True)
    assert "needs root or CAP_SYS_ADMIN" in refused["refused"]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm has only its own tables")
@pytest.mark.parametrize("spec, config, config1", [
    ("spr::cpu_clk_unhalted.thread", 0x3c, 0), ("spr::inst_retired.any", 0xc0, 0),
    ("spr::uops_retired.ms", 0x4c2, 8), ("spr::int_misc.unknown_branch_cycles", 0x40ad, 7),
    ("icl::mem_load_misc_retired.uc", 0x4d4, 0)])
def test_libpfms_wrong_codes_are_corrected(sysfs, spec, config, config1):
    event, = explained("--sysfs", sysfs, "-e", spec, env={"LIBPFM_ENCODE_INACTIVE": "1"})
    assert (int(event["config"], 16) & 0xffff, int(event.get("config1", "0"), 16)) == (config,
                                                                                       config1)
