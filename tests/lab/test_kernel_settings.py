"""What only a guest may be put through: CPU hotplug, and each level of perf_event_paranoid."""

import itertools
import json
import os

import pytest

import guest
import harness

ONLINE = "/sys/devices/system/cpu/cpu1/online"
PANES = ("cpu", "cpu,task")
# Both changes fall within an interval. The second pair falls within the same one.
OUTAGES = {"long": f"echo 0 >{ONLINE}; sleep 0.3; echo 1 >{ONLINE}",
           "brief": f"echo 0 >{ONLINE}; echo 1 >{ONLINE}"}
LEVELS = (1, 2, 3)


@pytest.fixture(scope="module", params=guest.MACHINES)
def hotplug(request):
    """Runs stay under 2 s, since an emulated POWER9 counter stops at 2^31."""
    return guest.run(request.param, "\n".join(f"""
        pmtop -j -d 0.2 -n 9 --pane {panes} -e cpu-clock,cycles >{outage}-{panes} &
        until [ -s {outage}-{panes} ]; do sleep 0.05; done
        {change}; wait $!
    """ for panes in PANES for outage, change in OUTAGES.items()), cpus=2)


@pytest.mark.parametrize("panes", PANES)
@pytest.mark.parametrize("outage", OUTAGES)
def test_a_cpu_reads_offline_and_then_counts_again_without_a_spike(hotplug, outage, panes):
    records = hotplug.records(f"{outage}-{panes}")
    for column in "cpu-clock", "cycles":
        for cpu, expected in enumerate([["exact"], ["exact", "offline", "exact"]]):
            states = [harness.state(*harness.rows(record, "cpu", cpu=cpu), column)
                      for record in records]
            assert [state for state, _ in itertools.groupby(states)] == expected
    for record in records:
        for row in harness.rows(record, "cpu"):
            if harness.state(row, "cycles") == "offline":
                assert set(row["values"].values()) == {None}
                continue
            span_ns = record["interval_s"] * 1e9
            assert row["values"]["cpu-clock"] == pytest.approx(span_ns, rel=0.05)
            assert 0 < row["values"]["cycles"] < 1.05 * span_ns  # the guest runs at 1 GHz


@pytest.mark.parametrize("back", ["", f"echo 1 >{ONLINE}"])
def test_a_task_keeps_its_counts_when_its_cpu_goes_offline(back):
    result = guest.run("arm64", f"""
        pmtop -j -d 60 -H -e task-clock,cycles -- \
            sh -c 'taskset 2 user_loop 300; echo 0 >{ONLINE}; {back}'
    """, cpus=2)
    last = result.records()[-1]
    row, = harness.rows(last, "task", comm="user_loop")
    assert row["values"]["task-clock"] == pytest.approx(300e6, rel=0.05)
    assert harness.state(last["panes"]["task"]["total"], "task-clock") == "estimated"


@pytest.fixture(scope="module")
def paranoid():
    return guest.run("arm64", "\n".join(f"""
        echo {level} >/proc/sys/kernel/perf_event_paranoid
        su nobody -c 'pmtop -j -e instructions,task-clock -- user_loop 100 >loop{level}
                      pmtop -j --doctor >doctor{level}
                      user_loop 2000 & pmtop -j -n 1 >table{level}; wait'
    """ for level in LEVELS))


@pytest.mark.parametrize("level", LEVELS)
def test_each_paranoid_level_gives_what_it_allows_and_names_the_rest(paranoid, level):
    row, = harness.rows(paranoid.records(f"loop{level}")[-1], "task")
    quality = row.get("quality", {}).get("instructions")
    assert row["values"]["task-clock"] == pytest.approx(100e6, rel=0.1)
    if level == 3:
        assert row["values"]["instructions"] is None and quality["state"] == "denied"
        assert "perf_event_paranoid" in quality["reason"]
    else:
        assert row["values"]["instructions"] == pytest.approx(100e6, rel=0.01)
        assert quality is None if level == 1 else "user mode only" in quality["reason"]
    assert "perf_event_paranoid" in json.dumps(paranoid.records(f"doctor{level}"))


@pytest.mark.parametrize("level", LEVELS)
def test_a_user_always_gets_a_live_table_and_a_remedy(paranoid, level):
    record, = paranoid.records(f"table{level}")
    row, = harness.rows(record, "task", comm="user_loop")
    assert row["values"]["cpu_pct"] == pytest.approx(100, abs=5)
    assert any("perf_event_paranoid" in note["text"] for note in record["notes"])


def test_interrupts_of_an_idle_cpu_mean_the_same_with_and_without_root():
    result = guest.run("arm64", """
        echo 2000000000 >/proc/sys/kernel/perf_event_max_sample_rate
        echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
        perf record -q -a -c 20000 -e cpu-clock --overwrite -o /tmp/samples sleep 20 &
        sleep 2
        pmtop -j -n 1 -d 1 --pane cpu,task -M cpu_pct >root
        su nobody -c 'pmtop -j -n 1 -d 1 --pane cpu,task -M cpu_pct >user'
    """, perf=True)
    root, user = (harness.rows(result.records(name)[-1], "cpu")[0]["values"]["cpu_pct"]
                  for name in ("root", "user"))
    assert user > 3 and root == pytest.approx(user, abs=3)


def test_a_user_samples_in_little_locked_memory_with_most_cpus_offline():
    result = guest.run("arm64", """
        for cpu in 1 2 3 4 5 6 7; do echo 0 >/sys/devices/system/cpu/cpu$cpu/online; done
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        su nobody -c 'ulimit -l 64; pmtop -j --view hot -- user_loop 300 >hot'
    """, cpus=8)
    assert harness.rows(result.records("hot")[-1], "function")[0]["object"].endswith("user_loop")


@pytest.mark.skipif(os.environ.get("PMTOP_SWEEP") != "all", reason="slow: set PMTOP_SWEEP=all")
def test_a_command_with_more_descendants_than_the_table_holds_is_counted_or_marked():
    result = guest.run("arm64", """
        sysctl -qw kernel.pid_max=200000 kernel.threads-max=200000
        pmtop -j -d 600 -e page-faults -- zombies 75000 20000 | tail -n 1
    """, workloads=("zombies",), memory="2G", icount=None)
    last = result.records()[-1]
    whole = last["panes"]["task"]["total"]
    if harness.state(whole, "page-faults") == "exact":
        assert whole["values"]["page-faults"] >= 20000
    else:
        assert any("counts are missing" in note["text"] for note in last["notes"])
