"""Leader sampling on real PMU drivers, and on a kernel that cannot inherit a group read."""

import pytest

import guest
from harness import rows, state
from profiling import UNATTRIBUTED, samples, share, sums
from test_stacks import calls, share as share_of_stacks

PMTOP = "pmtop -j --pane function"
LOOPS = f"{PMTOP} -e cycles,instructions -c 99991 -- two_loops"
CROWD = ",".join(f"armv8_pmuv3/event=0x8,name=i{n},long=0/{modifier}"
                 for n, modifier in enumerate(["u", "k", "uk", "uh", "kh", "uG", "uH", "kH"]))
# Two such groups cannot be on the PMU together.
FIVE = "'{cycles,instructions:u,instructions:k,instructions,cycles:u}'"
RUNS = {
    "here": f"{LOOPS} here",
    "thread": f"{LOOPS} thread",
    "child": f"{LOOPS} child",
    "nobody": f"su nobody -c '{LOOPS} child'",
    "cpu": f"{PMTOP} -e cycles,instructions -c 99991 -a -- two_loops here",
    "hot": "pmtop -j --view hot -- two_loops here",
    "crowd": f"{PMTOP} -e cycles,{CROWD} -c 99991 -- two_loops here",
    "rotating": f"pmtop -j --pane cpu,function --samples -c 99991 -a -e {FIVE} "
                "-- sh -c 'sleep 0.5; two_loops here'",
    # pmtop is stopped while the first child runs, so only the inherited group counts that one.
    "rotating-tasks": f"pmtop -j --pane task,function -c 999983 -e {FIVE},task-clock "
                      "-- sh -c 'kill -STOP $PPID; user_loop 20; kill -CONT $PPID; "
                      "user_loop 400; :'",
    "starved": f"pmtop -j --pane cpu,function -e {FIVE} -- user_loop 20",
    "brief": "pmtop -j --pane task,function --samples -d 0.05 -e cycles,instructions -c 999983 "
             "-- sh -c 'for i in $(seq 100); do user_loop 1; done'",
    "throttled": "echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate; "
                 f"{LOOPS} here",
}


@pytest.fixture(scope="module")
def arm64():
    script = "echo 2 >/proc/sys/kernel/perf_event_paranoid\n"
    script += "".join(f"{command} >{name}\n" for name, command in RUNS.items())
    return guest.run("arm64", script, workloads=("two_loops",))


def functions(result, name):
    return rows(result.records(name)[-1], "function")


@pytest.mark.parametrize("name", ["here", "thread", "child", "nobody", "cpu"])
def test_two_functions_get_their_known_instructions(arm64, name):
    counts = sums(functions(arm64, name), "instructions")
    print(name, counts.most_common(4))
    # QEMU is late with the overflows of any but the dedicated cycle counter.
    assert functions(arm64, name)[0]["samples"] == pytest.approx(300e6 / 99991, rel=0.05)
    assert counts["long_loop"] == pytest.approx(300e6, rel=0.02)
    assert counts["short_loop"] == pytest.approx(100e6, rel=0.02)


def test_cycles_lead_by_default(arm64):
    first = functions(arm64, "hot")[0]
    assert first["symbol"] == "long_loop"
    assert first["values"]["ipc"] == pytest.approx(1, rel=0.01)
    assert not arm64.records("hot")[-1].get("notes")


def test_what_does_not_fit_costs_no_neighbour(arm64):
    first = functions(arm64, "crowd")[0]
    assert first["values"]["i0"] == pytest.approx(300e6, rel=0.02)
    assert [state(first, f"i{n}") for n in range(8)] == ["estimated"] * 6 + ["not_counted"] * 2
    assert "does not fit" in first["quality"]["i7"]["reason"]


def test_a_rotating_group_is_scaled_and_its_gaps_unattributed(arm64):
    found = [sample for sample in samples(arm64.records("rotating"))
             if sample["comm"] == "two_loops"]
    counts = sums(found, "instructions:u")
    print(counts.most_common(3))
    assert found[-1]["quality"]["instructions:u"]["coverage"] < 0.7
    assert sum(counts.values()) == pytest.approx(400e6, rel=0.05)
    assert share(counts, "long_loop") == pytest.approx(0.75, abs=0.07)
    assert counts[UNATTRIBUTED] > 1e6


def test_time_off_the_pmu_is_made_up_for_only_once(arm64):
    tasks, ours = (arm64.records("rotating-tasks")[-1]["panes"][pane]["total"]
                   for pane in ("task", "function"))
    assert ours["quality"]["task-clock"]["coverage"] < 0.7
    assert ours["values"]["task-clock"] == pytest.approx(tasks["values"]["task-clock"], rel=0.02)


def test_a_group_that_never_runs_gives_no_number(arm64):
    total = arm64.records("starved")[-1]
    assert state(total["panes"]["function"]["total"], "cycles") == "not_counted"
    assert "off the PMU" in str(total["notes"])


def test_children_that_end_before_pmtop_attaches_still_add_up(arm64):
    records = arm64.records("brief")
    counted = records[-1]["panes"]["task"]["total"]["values"]["instructions"]
    assert counted > 100e6
    assert sum(sums(samples(records), "instructions").values()) == pytest.approx(counted, rel=0.01)


def test_throttling_is_counted_and_charged_to_no_function(arm64):
    total = arm64.records("throttled")[-1]
    assert total["throttled_samples"] > 10
    for row in rows(total, "function"):
        if row["symbol"] != UNATTRIBUTED:
            assert row["values"]["cycles"] / row["samples"] == pytest.approx(99991, rel=0.2)


def test_a_pmu_without_overflows_falls_back_to_the_clock():
    result = guest.run("ppc64el", f"{PMTOP} -M n=instructions -- two_loops here",
                       workloads=("two_loops",))
    counts = sums(functions(result, "stdout"), "n")
    assert counts["long_loop"] == pytest.approx(300e6, rel=0.05)
    assert counts["short_loop"] == pytest.approx(100e6, rel=0.05)


def test_a_cpu_is_sampled_again_after_hotplug():
    online = "/sys/devices/system/cpu/cpu1/online"
    result = guest.run("arm64", f"""
        {PMTOP} -C 1 -e cpu-clock -F 499 -d 0.1 -a -- sh -c '
            echo 0 >{online}; sleep 0.3; echo 1 >{online}; sleep 0.3; taskset 2 two_loops here'
        """, workloads=("two_loops",), cpus=2)
    assert sums(functions(result, "stdout"), "cpu-clock")["long_loop"] > 200e6


@pytest.mark.parametrize("arch", guest.MACHINES)
def test_stacks_are_whole_on_each_architecture(arch):
    ways = {"plain": ["main"], "thread": [], "signal": ["main", "interrupted", "handler"]}
    # A period, since at a frequency the kernel's first guess for cycles can be far too long.
    script = "".join(f"pmtop -j --view flame -c 5000000 -- nested {how} 300 >{how}\n"
                     for how in ways)
    result = guest.run(arch, script, workloads=("nested",))
    for how, root in ways.items():
        found = rows(result.records(how)[-1], "stack")
        assert share_of_stacks(found, lambda row: row["unwind"] == "complete"
                               and calls(row, *root, "outer", "middle", "inner")) > 0.97, how
