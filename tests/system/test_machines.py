"""Machines that no guest offers, on the scripted kernel. Every true count is known."""

import collections
import os

import pytest
from pytest import approx

import harness
from harness import rows, state
from simulated import Machine

ICE_LAKE, ALDER_LAKE = ("GenuineIntel", 6, 0x6a), ("GenuineIntel", 6, 0x97)
SLOTS, SHARES = 0x400, (0x8000, 0x8100, 0x8200, 0x8300)
SOURCES = pytest.mark.parametrize("bpf", [1, 0], ids=["bpf", "descriptors"])


def near(number):
    return approx(number, rel=1e-3)


def opened(report):
    return [group for group in report["groups"] if "refused" not in group["events"][0]]


def reason(row, column):
    return row["quality"][column]["reason"]


def hybrid(folder, samples=0, **settings):
    """P cores run 3 instructions in 2 cycles a nanosecond, E cores 0.5 in 1."""
    machine = Machine(folder, range(4), **settings)
    machine.core("cpu_core", 4, cpus=[0, 1], counters=8, cycles=2, instructions=3, others=None,
                 samples=samples)
    machine.core("cpu_atom", 7, cpus=[2, 3], counters=6, cycles=1, instructions=0.5, others=None,
                 samples=samples)
    return machine


def test_hybrid_cpus_count_on_their_own_pmu(tmp_path):
    machine = hybrid(tmp_path)
    record = machine.records("-n", 2, "--pane", "cpu", "-e", "instructions", "-M", "ipc")[-1]
    assert [row["values"] for row in rows(record, "cpu")] == (
        2 * [{"instructions": near(3e9), "ipc": near(1.5)}] +
        2 * [{"instructions": near(0.5e9), "ipc": near(0.5)}])
    total = record["panes"]["cpu"]["total"]
    assert total["values"] == {"instructions": near(7e9), "ipc": near(7 / 6)}
    assert not total["quality"]
    assert all(call["fd"] > 0 for call in machine.opens())


@SOURCES
def test_time_on_the_other_kind_of_core_is_not_scaled_up(tmp_path, bpf):
    machine = hybrid(tmp_path, bpf=bpf)
    machine.task(100, cpu=0, share=0.3)
    machine.task(100, cpu=2, share=0.7)
    machine.task(200, cpu=1, share=0.5)
    record = machine.records("-n", 3, "--pane", "task", "-e", "instructions", "-M", "ipc")[-1]
    mover, = rows(record, "task", pid=100)
    assert mover["values"] == {"instructions": near(0.3 * 3e9 + 0.7 * 0.5e9),
                               "ipc": near(1.25 / 1.3)}
    stayer, = rows(record, "task", pid=200)
    assert stayer["values"] == {"instructions": near(1.5e9), "ipc": near(1.5)}
    assert not mover["quality"] and not stayer["quality"]


@SOURCES
def test_a_multiplexed_task_on_two_kinds_of_core(tmp_path, bpf):
    machine = hybrid(tmp_path, bpf=bpf)
    machine.accept_any("cpu_core", 0.1)
    machine.accept_any("cpu_atom", 0.01)
    machine.task(100, cpu=0, share=0.3)
    machine.task(100, cpu=2, share=0.7)
    events = [f"r{code:x}" for code in range(1, 15)]
    record = machine.records("-n", 3, "--pane", "task", "-e", ",".join(events))[-1]
    row, = rows(record, "task", pid=100)
    assert row["values"] == {event: approx(0.3 * 1e8 + 0.7 * 1e7, rel=0.01) for event in events}
    assert {state(row, event) for event in events} <= {"scaled", "estimated"}


def test_an_event_that_one_kind_of_core_lacks(tmp_path):
    machine = hybrid(tmp_path)
    machine.event("cpu_core", 5, 0.25, type=0)
    machine.task(100, cpu=0)
    machine.task(200, cpu=2)
    record, = machine.records("-n", 1, "-e", "branch-misses")
    assert [row["values"]["branch-misses"] for row in rows(record, "cpu")] == (
        2 * [near(0.25e9)] + 2 * [None])
    assert rows(record, "task", pid=100)[0]["values"] == {"branch-misses": near(0.25e9)}
    assert "cpu_atom" in reason(rows(record, "task", pid=200)[0], "branch-misses")
    assert record["panes"]["cpu"]["total"]["values"] == {"branch-misses": None}


def test_a_planned_group_is_split_when_a_watchdog_holds_a_counter(tmp_path):
    machine = Machine(tmp_path)
    machine.core(counters=4, held=1)
    events = "r1,r2,r3,r4"
    groups = machine.report("--explain", "-e", events)["groups"]
    assert [(len(group["events"]), group["rotates"]) for group in groups] == [(3, True), (1, True)]
    row = rows(machine.records("-n", 1, "--pane", "cpu", "-e", events)[0], "cpu")[0]
    for event in events.split(","):
        assert (row["values"][event], state(row, event)) == (near(1e7), "scaled")


def test_a_written_group_that_never_runs_blames_the_watchdog(tmp_path):
    machine = Machine(tmp_path)
    machine.core(counters=4, held=1)
    machine.write("proc/sys/kernel/nmi_watchdog", 1)
    record, = machine.records("-n", 1, "--pane", "cpu", "-e", "{r1,r2,r3,r4},cpu-clock")
    row = rows(record, "cpu")[0]
    assert (row["values"]["r1"], state(row, "r1")) == (None, "not_counted")
    assert "watchdog" in reason(row, "r1")
    assert "nmi_watchdog=0" in machine.run("--explain", "-e", "{r1,r2,r3,r4}").stdout
    assert row["values"]["cpu-clock"] == near(1e9)


def test_a_written_group_loses_only_the_member_that_does_not_fit(tmp_path):
    machine = Machine(tmp_path)
    machine.core(counters=2)
    row = rows(machine.records("-n", 1, "--pane", "cpu", "-e", "{r1,r2,r3}")[0], "cpu")[0]
    assert row["values"] == {"r1": near(1e7), "r2": near(1e7), "r3": None}
    assert "drop the braces" in reason(row, "r3")
    weak = rows(machine.records("-n", 1, "--pane", "cpu", "-e", "{r1,r2,r3}:W")[0], "cpu")[0]
    assert weak["values"] == dict.fromkeys(["r1", "r2", "r3"], near(1e7))


@pytest.mark.parametrize("privileged", [1, 0])
def test_a_virtual_pmu_that_counts_nothing(tmp_path, privileged):
    machine = Machine(tmp_path, privileged=privileged)
    machine.core(cycles=0, instructions=0, others=0)
    machine.task(100, cpu=0)
    assert machine.records("-n", 1)[0]["profile"] == "software"
    record, = machine.records("-n", 1, "-p", 100, "--profile", "generic", "-M", "ipc", "-e", "r1")
    row, = rows(record, "task", pid=100)
    assert row["values"] == {"ipc": None, "r1": None}
    assert state(row, "ipc") == "unsupported" and "counts nothing" in reason(row, "ipc")


def test_a_virtual_pmu_that_counts_only_cycles(tmp_path):
    machine = Machine(tmp_path)
    machine.core(instructions=0)
    row = rows(machine.records("-n", 1, "-M", "ipc", "-e", "cycles")[0], "cpu")[0]
    assert row["values"] == {"ipc": None, "cycles": near(2e9)}


@pytest.mark.parametrize("cpus", [[*range(4), *range(8, 12), *range(16, 20)], [2, 1500, 4097]])
def test_sparse_cpus_keep_their_ids(tmp_path, cpus):
    machine = Machine(tmp_path, cpus, possible=range(cpus[-1] + 13))
    machine.core(others=None)
    for cpu in cpus:
        machine.event("cpu", 1, cpu + 1, cpu=cpu)
    machine.task(100, cpu=cpus[-1])
    record, = machine.records("-n", 1, "-e", "r1")
    assert {row["cpu"]: row["values"]["r1"] for row in rows(record, "cpu")} == {
        cpu: near((cpu + 1) * 1e9) for cpu in cpus}
    assert rows(record, "task", pid=100)[0]["values"]["r1"] == near((cpus[-1] + 1) * 1e9)


@pytest.mark.parametrize("panes", ["cpu", "cpu,task"])
@pytest.mark.parametrize("events", ["cycles", "cycles,instructions,cpu-clock"])
@pytest.mark.parametrize("back_ms, offline", [(3500, [1, 2, 3]), (1700, [1])])
def test_hotplug(tmp_path, panes, events, back_ms, offline):
    machine = Machine(tmp_path)
    machine.core()
    machine.say("offline", cpu=1, at_ms=1500)
    machine.say("online", cpu=1, at_ms=back_ms)
    for index, record in enumerate(machine.records("-n", 6, "--pane", panes, "-e", events)):
        steady, plugged = rows(record, "cpu")
        assert steady["values"]["cycles"] == near(2e9)
        assert (plugged["values"]["cycles"], state(plugged, "cycles")) == (
            (None, "offline") if index in offline else (near(2e9), "exact")), index


def memory_controllers(folder, cpus, counters):
    """Two packages of two controllers; each reads 1 and writes 0.5 lines a nanosecond."""
    machine = Machine(folder, range(cpus), packages=2, processor=ICE_LAKE)
    machine.core()
    files = {"format/event": "config:0-7", "format/umask": "config:8-15"}
    for name, umask in ("cas_count_read", 3), ("cas_count_write", 12):
        files |= {f"events/{name}": f"event=0x04,umask={umask}", f"events/{name}.unit": "MiB",
                  f"events/{name}.scale": "6.103515625e-5"}
    for name in "uncore_imc_0", "uncore_imc_1", "uncore_imc_free_running_0":
        machine.device(name, files, counters)
        machine.event(name, 0x304, 1)
        machine.event(name, 0xc04, 0.5)
        machine.accept_any(name, 0.25)
    return machine


@pytest.mark.parametrize("cpus", [2, 64])
@pytest.mark.parametrize("counters", [4, 1], ids=["one group", "two groups"])
def test_memory_bandwidth_is_the_same_with_any_cpus_and_groups(tmp_path, cpus, counters):
    machine = memory_controllers(tmp_path, cpus, counters)
    record, = machine.records("-n", 1, "--view", "memory")
    assert [(row["pmu"], row["package"], row["values"]["mem_rate"])
            for row in rows(record, "uncore")] == [("uncore_imc", 0, near(192e9)),
                                                   ("uncore_imc", 1, near(192e9))]
    assert record["panes"]["uncore"]["total"]["values"]["mem_read_rate"] == near(256e9)
    assert {call["cpu"] for call in machine.opens() if "imc" in call["pmu"]} == {0, cpus // 2}


def test_a_device_event_in_two_groups_is_counted_once(tmp_path):
    machine = memory_controllers(tmp_path, 4, counters=2)
    read, write, other = "`imc/cas_count_read/`", "`imc/cas_count_write/`", "`imc/event=1/`"
    options = ["-M", f"a={read}+{write}", "-M", f"b={read}+{other}", "-e", "imc/cas_count_read/"]
    assert len(machine.report("--explain", *options)["groups"]) == 4
    total = machine.records("-n", 1, *options)[0]["panes"]["uncore"]["total"]
    assert total["values"]["imc/cas_count_read/"] == near(4e9 * 64 / 2**20)


def test_a_device_event_on_a_task_is_refused_with_the_way_out(tmp_path):
    machine = memory_controllers(tmp_path, 2, counters=4)
    machine.task(100, cpu=0)
    done = machine.run("-jn1", "-p", 100, "--pane", "task", "-e", "uncore_imc/cas_count_read/",
                       status=2)
    assert "--pane uncore" in done.stderr
    assert not [call for call in machine.opens() if "imc" in call["pmu"] and call["tid"] >= 0]


def test_power_and_idle_states_of_each_package(tmp_path):
    machine = Machine(tmp_path, range(8), packages=2, processor=ICE_LAKE)
    machine.core()
    add_msr(machine)
    machine.event("msr", 0, 3)
    machine.device("power", {"format/event": "config:0-7", "events/energy-pkg": "event=0x02",
                             "events/energy-pkg.scale": "2.3283064365386962890625e-10",
                             "events/energy-pkg.unit": "Joules"})
    machine.event("power", 2, 80 * 2**32 / 1e9)
    for name, cpumask, per_ns in ("cstate_pkg", None, 0.3), ("cstate_core", range(0, 8, 2), 1.5):
        machine.device(name, {"format/event": "config:0-63", "events/c6-residency": "event=2"},
                       cpumask=cpumask)
        machine.event(name, 2, per_ns)
    record, = machine.records("-n", 1, "--view", "power")
    for package in 0, 1:
        values = {name: value for row in rows(record, "uncore", package=package)
                  for name, value in row["values"].items() if value is not None}
        assert values == {"package_watts": near(80), "package_c6_pct": near(10),
                          "core_c6_pct": near(50)}


def test_bandwidth_adds_up_over_pmus_of_different_names(tmp_path):
    machine = Machine(tmp_path)
    machine.write("proc/cpuinfo", "cpu\t\t: POWER9\nrevision\t: 2.2 (pvr 004e 1202)")
    machine.core()
    for pair in "01", "23":
        files = {"format/event": "config:0-31"}
        for code, name in enumerate(f"events/PM_MCS{pair}_128B_{way}_DISP_PORT{port}"
                                    for way in ("RD", "WR") for port in ("01", "23")):
            files |= {name: f"event={code}", f"{name}.scale": 256}
        machine.device(f"nest_mcs{pair}_imc", files)
        machine.accept_any(f"nest_mcs{pair}_imc", 1e-4)
    record, = machine.records("-n", 1, "--view", "memory")
    assert record["profile"] == "power9"
    assert record["panes"]["uncore"]["total"]["values"]["mem_read_rate"] == near(4e5 * 256 * 64)
    assert sum(row["values"]["mem_read_rate"] for row in rows(record, "uncore", package=0)) == (
        near(4e5 * 256 * 64))


def test_probing_takes_no_longer_with_224_cpus(tmp_path):
    calls = {}
    for cpus in 2, 224:
        machine = memory_controllers(tmp_path / str(cpus), cpus, counters=4)
        machine.report("--explain")
        calls[cpus] = collections.Counter(call["pmu"] for call in machine.opens())
    assert calls[2] == calls[224] and calls[2]["cpu"] and calls[2]["uncore_imc_1"]


@pytest.mark.parametrize("profile", ["power9", "zen4", "alderlake"])
def test_a_foreign_profile_programs_nothing(tmp_path, profile):
    machine = Machine(tmp_path, processor=ICE_LAKE)
    machine.core()
    report = machine.report("--explain", "--profile", profile)
    assert {group["events"][0]["type"] for group in opened(report)} <= {0, 1, 3}
    assert {call["type"] for call in machine.opens()} <= {0, 1, 3}
    for view in "topdown", "flops", "papi":
        record, = machine.records("-n", 1, "--profile", profile, "--view", view)
        assert {call["type"] for call in machine.opens()} <= {0, 1, 3}
    record, = machine.records("-n", 1, "--profile", profile, "-M", "PAPI_TLB_DM")
    row = rows(record, "cpu")[0]
    assert state(row, "PAPI_TLB_DM") == "unsupported" and profile in reason(row, "PAPI_TLB_DM")


def add_topdown(machine, pmu):
    """Ten slots a nanosecond: 40% retire, 10% are wasted, 20% and 30% stall."""
    names = ["slots",
             *(f"topdown-{name}" for name in ("retiring", "bad-spec", "fe-bound", "be-bound"))]
    for name, config in zip(names, (SLOTS, *SHARES)):
        machine.write(f"sys/bus/event_source/devices/{pmu}/events/{name}", f"config={config:#x}")
    machine.event(pmu, SLOTS, 10, counters=1 << 32)
    for config, per_ns in zip(SHARES, (4, 1, 2, 3)):
        machine.event(pmu, config, per_ns, counters=0, leader=SLOTS)


def topdown(row):
    shares = "retiring", "bad_spec", "frontend", "backend"
    return [row["values"][f"{name}_pct"] for name in shares]


@SOURCES
def test_slots_leads_the_top_down_group(tmp_path, bpf):
    machine = Machine(tmp_path, processor=ICE_LAKE, bpf=bpf)
    machine.core(counters=8, others=None)
    add_topdown(machine, "cpu")
    machine.accept_any("cpu", 0)
    machine.task(100, cpu=1)
    group, = [group for group in opened(machine.report("--explain", "--view", "topdown"))
              if group["pmu"] == "cpu"]
    assert group["events"][0]["config"] == hex(SLOTS)
    record = machine.records("-n", 3, "--view", "topdown")[-1]
    for row in *rows(record, "cpu"), *rows(record, "task", pid=100):
        assert topdown(row) == near([40, 10, 20, 30]) and not row["quality"].get("retiring_pct")


def test_a_guest_without_the_top_down_register_has_no_shares(tmp_path):
    """Its kernel takes the codes and gives the slots for each, but hides the names."""
    machine = Machine(tmp_path, processor=ICE_LAKE)
    machine.core(counters=8, files={"events/slots": "config=0x400"})
    row = rows(machine.records("-n", 1, "-M", "retiring_pct")[0], "cpu")[0]
    assert state(row, "retiring_pct") == "unsupported"


def test_two_kinds_of_core_before_the_extended_type(tmp_path):
    machine = Machine(tmp_path, range(2), no_extended_type=1)
    for cpu, (name, speed) in enumerate((("armv8_cortex_a53", 1), ("armv8_cortex_a72", 3))):
        machine.core(name, 8 + cpu, cpus=[cpu], others=None,
                     files={"events/cpu_cycles": "event=0x11", "events/inst_retired": "event=0x8"})
        machine.event(name, 0x11, 2)
        machine.event(name, 0x8, speed)
    record, = machine.records("-n", 1, "--pane", "cpu", "-M", "ipc")
    assert [row["values"]["ipc"] for row in rows(record, "cpu")] == near([0.5, 1.5])


def test_a_pmu_that_counts_only_with_exclude_guest(tmp_path):
    machine = Machine(tmp_path, must_exclude_guest=1)
    machine.core()
    record, = machine.records("-n", 1, "--pane", "cpu", "-M", "ipc")
    assert rows(record, "cpu")[0]["values"]["ipc"] == near(1.5)


def test_a_precise_event_counts_without_a_period(tmp_path):
    machine = Machine(tmp_path)
    machine.core()
    record, = machine.records("-n", 1, "--pane", "cpu", "-e", "cycles:pp")
    assert rows(record, "cpu")[0]["values"]["cycles:pp"] == near(2e9)


@pytest.mark.parametrize("event", ["cycles:pp", "cycles:P", "ibs_op//"])
def test_pebs_and_ibs_lead_sampling(tmp_path, event):
    machine = Machine(tmp_path, software_per_ns=0)
    machine.core(samples=1)
    machine.pmu("ibs_op", only_samples=1, modeless=1, files={"format/cnt_ctl": "config:19"})
    machine.accept_any("ibs_op", 1)
    machine.task(100, cpu=1)
    machine.functions(work=100)
    assert f"led by {event} " in machine.run("--explain", "--pane", "function", "-e", event).stdout
    row, = rows(machine.records("-n", 2, "-F", 200, "--pane", "function", "-e", event)[-1],
                "function", symbol="work")
    assert row["samples"] == pytest.approx(200, abs=1)
    assert row["values"][event] == pytest.approx(1e9 if event == "ibs_op//" else 2e9, rel=0.01)


@pytest.mark.parametrize("scope", [[], ["-p", "100,200"]])
def test_two_kinds_of_core_are_sampled_each_by_its_own_pmu(tmp_path, scope):
    machine = hybrid(tmp_path, samples=1, software_per_ns=0)
    machine.task(100, cpu=0)
    machine.task(200, cpu=2)
    machine.functions(on_p=100, on_e=200)
    record = machine.records("-n", 2, "-F", 200, "--pane", "function", "-e", "instructions", "-M",
                             "ipc", *scope)[-1]
    for name, instructions, ipc in ("on_p", 3e9, 1.5), ("on_e", 0.5e9, 0.5):
        row, = rows(record, "function", symbol=name)
        assert row["values"] == pytest.approx({"instructions": instructions, "ipc": ipc}, rel=0.01)


def test_a_function_has_its_top_down_shares(tmp_path):
    machine = Machine(tmp_path, processor=ICE_LAKE, software_per_ns=0)
    machine.core(counters=8, others=None, samples=1)
    add_topdown(machine, "cpu")
    machine.accept_any("cpu", 0)
    machine.task(100, cpu=1)
    machine.functions(work=100)
    record = machine.records("-n", 2, "-F", 200, "--view", "topdown", "--pane", "function")[-1]
    row, = rows(record, "function", symbol="work")
    assert topdown(row) == pytest.approx([40, 10, 20, 30], abs=0.01)


def test_an_event_that_a_hypervisor_may_filter_is_marked_until_it_moves(tmp_path):
    machine = Machine(tmp_path)
    machine.write("proc/cpuinfo", "vendor_id\t: Scripted\nflags\t\t: fpu hypervisor\n")
    machine.core(others=0)
    row = rows(machine.records("-n", 1, "--pane", "cpu", "-e", "cycles,r1234")[0], "cpu")[0]
    assert (state(row, "cycles"), state(row, "r1234")) == ("exact", "estimated")


def test_a_name_that_one_kind_of_core_lacks_is_no_zero(tmp_path):
    machine = hybrid(tmp_path)
    machine.write("sys/bus/event_source/devices/cpu_core/events/only-big", "event=0x42")
    machine.event("cpu_core", 0x42, 1)
    found = rows(machine.records("-n", 1, "--pane", "cpu", "-e", "only-big")[0], "cpu")
    assert [state(row, "only-big") for row in found] == 2 * ["exact"] + 2 * ["unsupported"]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm has only its own tables")
def test_a_name_from_libpfm_goes_to_one_kind_of_core(tmp_path):
    machine = hybrid(tmp_path)
    for pmu in "cpu_core", "cpu_atom":
        machine.accept_any(pmu, 1)
    roots, env = machine.start()

    record, = harness.records(*roots, "-n", 1, "--pane", "cpu", "-e", "mem_load_retired.l3_miss",
                              binary=harness.PMTOP_SIM, env={**env, "LIBPFM_FORCE_PMU": "skx"})
    assert [state(row, "mem_load_retired.l3_miss") for row in rows(record, "cpu")] == [
        "exact", "exact", "unsupported", "unsupported"]


def test_a_typed_top_down_event_gets_its_leader(tmp_path):
    machine = Machine(tmp_path)
    machine.core(others=None, files={"events/slots": "event=0x00,umask=0x4",
                                     "events/topdown-retiring": "event=0x00,umask=0x80"})
    add_topdown(machine, "cpu")
    row = rows(machine.records("-n", 1, "-e", "cycles,topdown-retiring")[0], "cpu")[0]
    assert row["values"] == {"cycles": near(2e9), "topdown-retiring": near(4e9)}


@SOURCES
def test_top_down_on_both_kinds_of_core(tmp_path, bpf):
    machine = hybrid(tmp_path, processor=ALDER_LAKE, bpf=bpf)
    add_topdown(machine, "cpu_core")
    for config, per_ns in (0x3c, 1), (0xc2, 1), (0x71, 0.5), (0x74, 3):
        machine.event("cpu_atom", config, per_ns)
    machine.accept_any("cpu_core", 0)
    machine.task(100, cpu=0, share=0.5)
    machine.task(100, cpu=2, share=0.5)
    machine.task(200, cpu=3)
    record = machine.records("-n", 3, "--view", "topdown")[-1]
    assert topdown(rows(record, "cpu", cpu=0)[0]) == near([40, 10, 20, 30])
    for row in *rows(record, "cpu", cpu=3), *rows(record, "task", pid=200):
        assert topdown(row) == near([20, 10, 10, 60])
    assert topdown(rows(record, "task", pid=100)[0]) == near([500 / 15, 10, 250 / 15, 40])


def add_msr(machine):
    names = {"events/tsc": "event=0", "events/aperf": "event=1", "events/mperf": "event=2"}
    machine.pmu("msr", files={"format/event": "config:0-63", **names}, modeless=1)


@pytest.mark.parametrize("name", ["amd-r7-9700x.txt", "intel-unknown.txt"])
def test_frequencies_are_those_that_turbostat_printed(tmp_path, name):
    """Three of its columns set the registers' rates; the fourth must follow from them."""
    header, _, *lines = map(str.split, harness.shared_data(f"turbostat/{name}").open())
    table = {}
    for cells in lines:
        if not cells or cells == header:
            break
        row = dict(zip(header, cells))
        table[int(row["CPU"])] = {key: float(row[key])
                                  for key in ("TSC_MHz", "Busy%", "Bzy_MHz", "Avg_MHz")}
    machine = Machine(tmp_path, sorted(table))
    add_msr(machine)
    for cpu, row in table.items():
        for config, mhz in enumerate((row["TSC_MHz"], row["Bzy_MHz"] * row["Busy%"] / 100,
                                      row["TSC_MHz"] * row["Busy%"] / 100)):
            machine.event("msr", config, mhz / 1000, cpu=cpu)
    metrics = "tsc_mhz,busy_pct,bzy_mhz,avg_mhz"
    assert len(machine.report("--explain", "-M", metrics)["groups"]) == 1
    record, = machine.records("-n", 1, "--pane", "cpu", "-M", metrics)
    assert len(rows(record, "cpu")) == len(table) >= 16
    for row in rows(record, "cpu"):
        printed = table[row["cpu"]]
        assert row["values"] == {
            "tsc_mhz": near(printed["TSC_MHz"]), "busy_pct": near(printed["Busy%"]),
            "bzy_mhz": near(printed["Bzy_MHz"]), "avg_mhz": approx(printed["Avg_MHz"], abs=0.8)}


@SOURCES
def test_a_task_has_the_frequency_of_its_own_time(tmp_path, bpf):
    machine = Machine(tmp_path, bpf=bpf)
    add_msr(machine)
    for config, per_ns in enumerate((2, 3.5, 2)):
        machine.event("msr", config, per_ns)
    machine.task(100, cpu=1, share=0.25)
    record = machine.records("-n", 3, "-M", "tsc_mhz,bzy_mhz,aperf_mperf")[-1]
    assert rows(record, "task", pid=100)[0]["values"] == {
        "tsc_mhz": near(2000), "bzy_mhz": near(3500), "aperf_mperf": near(1.75)}


@pytest.mark.parametrize("paranoid, tasks, kernel, capability", [
    (1, "ok", "ok", "CAP_PERFMON"), (2, "ok", "denied", "CAP_PERFMON"),
    (3, "denied", "denied", "CAP_SYS_ADMIN"), (4, "denied", "denied", "CAP_SYS_ADMIN")])
def test_a_paranoid_level_has_its_own_remedy(tmp_path, paranoid, tasks, kernel, capability):
    machine = Machine(tmp_path, paranoid=paranoid, privileged=0)
    machine.core()
    checks = {check["name"]: check for check in machine.report("--doctor")["checks"]}
    assert [checks[name]["state"] for name in ("tasks", "kernel", "cpus")] == [
        tasks, kernel, "denied"]
    for name, level in ("tasks", 2), ("kernel", 1), ("cpus", 0):
        if checks[name]["state"] == "denied":
            assert f"perf_event_paranoid is {paranoid}" in checks[name]["detail"]
            assert f"perf_event_paranoid={level}" in checks[name]["detail"]
            assert capability in checks[name]["detail"]


def test_a_thousand_cpus_and_many_tasks_add_up(tmp_path):
    machine = Machine(tmp_path, range(1024))
    machine.core()
    machine.tasks(20_000)
    record, = machine.records("-n", 1, "-e", "instructions", "--top", 5)
    assert len(rows(record, "cpu")) == 1024
    for pane in "cpu", "task":
        assert record["panes"][pane]["total"]["values"]["instructions"] == near(1024 * 3e9)
    assert rows(record, "task")[0]["values"]["instructions"] == near(3e9 / 19)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm has only its own tables")
def test_a_libpfm_uncore_name_without_a_box_is_the_sum_of_all_boxes(tmp_path):
    harness.need_namespaces()
    machine = Machine(tmp_path)
    for box in range(3):
        machine.device(f"uncore_imc_{box}", {"format/event": "config:0-7"})
        machine.event(f"uncore_imc_{box}", 0x304, box + 1)
    roots, env = machine.start()
    # libpfm looks a box's type up in the real sysfs.
    script = 'for to in devices bus/event_source/devices; do mount -B "$0" /sys/$to; done; "$@"'
    prefix = ["unshare", "-m", "sh", "-c", script, tmp_path / "sys/bus/event_source/devices"]
    record, = harness.records(*roots, "-n", 1, "--pane", "uncore", "-e", "unc_m_cas_count.rd",
                              binary=harness.PMTOP_SIM, prefix=prefix,
                              env={**env, "LIBPFM_FORCE_PMU": "skx_unc_imc0"})
    assert record["panes"]["uncore"]["total"]["values"]["unc_m_cas_count.rd"] == pytest.approx(
        6e9 * record["interval_s"])
