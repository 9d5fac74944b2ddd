"""NVIDIA GPUs, against tests/workloads/libnvidia-ml.c."""

import pytest
from pytest import approx

import harness
from gpu_trees import Machine, column, reason, row, write
from harness import state

MIB = 1 << 20


@pytest.fixture
def machine(cleanup):
    return Machine(cleanup)


def once(machine, words, *args, **options):
    machine.tell_nvml(words)
    return machine.once(*args, **options)


def calls(machine):
    log = machine.root / "nvml.log"
    return log.read_text().split() if log.exists() else []


def test_devices(machine):
    record = once(machine, "")
    assert row(record, "gpu", gpu=1, driver="nvidia")["values"] == approx({
        "gpu_busy_pct": 61, "gpu_mhz": 1500, "gpu_mem_mhz": 3500, "gpu_watts": 120.5,
        "gpu_celsius": 55, "gpu_mem_bytes": 1000 * MIB, "gpu_mem_total_bytes": 8192 * MIB,
        "gpu_requested_mhz": None, "gpu_sleep_pct": None, "gpu_irq_rate": None})
    assert {(r["gpu"], r["engine"]): r["values"]["engine_busy_pct"]
            for r in harness.rows(record, "engine")} == approx(
        {(0, "sm"): 60, (0, "dec"): 80, (1, "sm"): 61})
    assert row(record, "gpu", gpu=0)["values"]["gpu_busy_pct"] == approx(80)
    total = record["panes"]["gpu"]["total"]["values"]
    assert total["gpu_watts"] == approx(sum(column(record, "gpu", "gpu", "gpu_watts").values()))
    assert total["gpu_celsius"] == 55
    assert calls(machine) == ["init", "shutdown"]


def test_energy_comes_from_the_counter_where_there_is_one(machine):
    record = once(machine, "", "-M", "w=gpu.joules/seconds", "-M", "gpu_watts", "-d", "0.3",
                  panes="gpu")
    for name in "w", "gpu_watts":
        watts = column(record, "gpu", "gpu", name)
        assert watts == {0: approx(200, rel=0.2), 1: approx(120.5, rel=1e-3)}
        assert [state(r, name) for r in harness.rows(record, "gpu")] == ["exact", "estimated"]


def test_processes(machine):
    machine.process(5000, "trainer")
    assert {(r["gpu"], r["pid"], r["comm"]): r["values"]["gpu_mem_bytes"]
            for r in harness.rows(once(machine, ""), "gpu_task")} == {
        (0, 5000, "trainer"): 300 * MIB, (0, 5001, "[unknown]"): None,
        (1, 5000, "trainer"): 7 * MIB}
    first, second = harness.rows(once(machine, "", "-d", "0.3"), "gpu_task", gpu=0)
    assert (first["pid"], first["values"]["engine_busy_pct"]) == (5000, approx(40, rel=0.2))
    assert second["values"]["engine_busy_pct"] == 0


def test_a_client_of_mps_is_listed(machine):
    assert row(once(machine, "mps"), "gpu_task", gpu=0, pid=5002)["values"]["gpu_mem_bytes"] == MIB


def test_a_share_beyond_the_whole_device_is_no_number(machine):
    found = row(once(machine, "junk", "-d", "0.3"), "gpu_task", gpu=0, pid=5000)
    assert found["values"]["engine_busy_pct"] is None


def test_a_slow_start_is_not_part_of_the_first_interval(machine):
    found = row(once(machine, "slow", "-d", "0.3"), "gpu_task", gpu=0, pid=5000)
    assert found["values"]["engine_busy_pct"] == approx(40, rel=0.2)


def test_a_list_that_grows_between_calls(machine):
    assert len(harness.rows(once(machine, "growing"), "gpu_task", gpu=0)) == 100


def test_a_list_that_never_fits_is_given_up(machine):
    machine.tell_nvml("endless")
    assert "GPU 0 may have more processes" in machine.text()


@pytest.mark.parametrize("words, expected", [("no-samples", None), ("no-samples idle", 0)])
def test_no_sample_is_zero_only_on_an_idle_gpu(machine, words, expected):
    found = row(once(machine, words), "gpu_task", gpu=0, pid=5000)
    assert found["values"]["engine_busy_pct"] == expected


def test_unsupported_replies_cost_only_themselves(machine):
    record = once(machine, "unsupported")
    found = row(record, "gpu", gpu=1)
    assert state(found, "gpu_busy_pct") == state(found, "gpu_watts") == "unsupported"
    assert reason(found, "gpu_watts") == "NVML: Not Supported"
    assert found["values"]["gpu_celsius"] == 55
    assert state(row(record, "gpu_task", gpu=1), "engine_busy_pct") == "unsupported"
    assert row(record, "gpu", gpu=0)["values"]["gpu_mhz"] == 1500


def test_an_older_memory_call(machine):
    assert row(once(machine, "old-memory"), "gpu", gpu=0)["values"]["gpu_mem_bytes"] == 1100 * MIB


def test_a_lost_gpu_is_offline_until_it_returns(machine):
    machine.tell_nvml("")
    watch = machine.watch()
    machine.tell_nvml("lost")
    record = watch.until(lambda r: state(row(r, "gpu", gpu=1), "gpu_watts") == "offline")
    lost = row(record, "gpu", gpu=1)
    assert {state(lost, metric) for metric in lost["values"]} == {"offline"}
    assert state(row(record, "engine", gpu=1), "engine_busy_pct") == "offline"
    assert harness.rows(record, "gpu_task", gpu=1) == []
    assert row(record, "gpu", gpu=0)["values"]["gpu_mhz"] == 1500
    machine.tell_nvml("")
    watch.until(lambda r: row(r, "gpu", gpu=1)["values"]["gpu_watts"] == 120.5)


def test_a_forbidden_gpu_is_denied(machine):
    assert state(row(once(machine, "forbidden"), "gpu", gpu=1), "gpu_watts") == "denied"


def test_a_card_and_its_nvml_device_are_one_gpu(machine):
    machine.card(0, "nvidia", "0000:a1:00.0")
    assert column(once(machine, ""), "gpu", "gpu", "gpu_busy_pct") == approx({0: 61, 1: 80})


def test_a_library_that_does_not_start_says_why(machine):
    machine.tell_nvml("mismatch")
    assert "version mismatch" in machine.text()
    machine.card(0, "nvidia", "0000:a0:00.0")
    assert "version mismatch" in reason(row(machine.once(), "gpu"), "gpu_watts")


def test_a_card_without_the_library_says_so(machine):
    machine.card(0, "nvidia", "0000:a0:00.0")
    (machine.root / "lib/libnvidia-ml.so.1").unlink()
    write(machine.root, {"lib/libnvidia-ml.so.1": "damaged"})
    assert "libnvidia-ml.so.1" in reason(row(machine.once(), "gpu"), "gpu_watts")


def test_nvml_waits_for_a_suspended_card(machine):
    device = machine.card(0, "nvidia", "0000:a0:00.0", {"power/runtime_status": "suspended"})
    machine.tell_nvml("")
    watch = machine.watch()
    assert (state(row(watch.next(), "gpu"), "gpu_watts"), calls(machine)) == ("offline", [])
    write(device, {"power/runtime_status": "active"})
    watch.until(lambda r: row(r, "gpu", gpu=0)["values"]["gpu_watts"] == 120.5)
