"""GPU use per process, from DRM fdinfo."""

import shutil
import sys

import pytest
from pytest import approx

import harness
from gpu_trees import Machine, column, opens_in, reason, row, write
from harness import state

MS = 1_000_000


@pytest.fixture
def machine(cleanup):
    return Machine(cleanup)


def render(ms, memory=1000):
    return {"engine-render": f"{ms * MS} ns", "resident-system0": memory}


def memory(record):
    return column(record, "gpu_task", "pid", "gpu_mem_bytes")


def busy_ms(records, pane="gpu_task", **keys):
    """Of each interval. A task's is exact; an engine's own interval differs a little."""
    return [found["values"]["engine_busy_pct"] * record["interval_s"] * 10
            for record in records for found in harness.rows(record, pane, **keys)]


def watch_ms(machine, *args, **options):
    """Shows busy time itself, so that no length of time enters into a comparison."""
    return machine.watch("-M", "ms=gpu.busy_ns/1e6", "-M", "gpu_mem_bytes", *args, **options)


def sum_ms(watch, pane="gpu_task", **keys):
    return sum(found["values"]["ms"] or 0
               for record in watch.seen for found in harness.rows(record, pane, **keys))


def test_time_that_steps_back_is_held(machine):
    machine.client(10, 3, 1, render(1000))
    watch = machine.watch()
    machine.client(10, 3, 1, render(900, memory=2))
    watch.until(lambda r: memory(r) == {10: 2})
    assert set(busy_ms(watch.seen)) == {0}
    machine.client(10, 3, 1, render(1020, memory=3))
    assert busy_ms([watch.until(lambda r: memory(r) == {10: 3})]) == [approx(20, rel=1e-3)]


def test_duplicate_clients_count_once(machine):
    machine.process(10, "parent", born=100)
    machine.process(9, "child", born=200)
    for pid, fd in (10, 3), (10, 4), (9, 3):
        machine.client(pid, fd, 7, render(0))
    machine.client(10, 5, 7, render(0, memory=50), pdev="0000:03:00.0", node="/dev/dri/card1")
    assert sorted((r["values"]["gpu_mem_bytes"], r["pid"], r["comm"])
                  for r in harness.rows(machine.once(), "gpu_task")) == [
        (50, 10, "parent"), (1000, 10, "parent")]
    assert len(harness.rows(machine.once(), "gpu")) == 2


def test_the_total_does_not_vouch_for_clients_that_were_never_found(machine):
    machine.client(10, 3, 7, render(500))
    pane = machine.once()["panes"]["gpu_task"]
    assert harness.state(pane["rows"][0], "gpu_mem_bytes") == "exact"
    assert harness.state(pane["total"], "gpu_mem_bytes") == "estimated"


def test_a_client_outlives_its_first_holder(machine):
    machine.client(10, 3, 7, render(500))
    machine.client(11, 3, 7, render(500))
    watch = watch_ms(machine)
    machine.client(11, 3, 7, render(520))
    (machine.proc / "10").rename(machine.root / "exited")
    watch.until(lambda r: list(memory(r)) == [11])
    assert sum_ms(watch) == approx(20)


def test_the_session_manager_is_not_charged(machine):
    for pid, comm in (1, "systemd"), (400, "systemd-logind"), (900, "sway"):
        machine.process(pid, comm, born=pid)
        machine.client(pid, 3, 7, render(0))
    assert memory(machine.once()) == {900: 1000}


def test_a_reused_descriptor_is_another_client(machine):
    machine.client(10, 3, 1, render(5))
    watch = watch_ms(machine)
    machine.client(10, 3, 2, render(90_000, memory=2))
    watch.until(lambda r: memory(r) == {10: 2})
    assert sum_ms(watch) == 0


def test_a_process_shows_its_busiest_engine(machine):
    def set_clients(step):
        machine.client(10, 3, 1, {"engine-render": 9 * step * MS, "engine-video": 16 * step * MS,
                                  "engine-capacity-video": 2, "resident-a": step})

    set_clients(0)
    machine.client(11, 3, 2, {"engine-video": 0, "engine-capacity-video": 2})
    watch = watch_ms(machine)
    set_clients(1)
    machine.client(11, 3, 2, {"engine-video": 10 * MS, "engine-capacity-video": 2, "total-a": 1})
    watch.until(lambda r: memory(r) == {10: 1, 11: 1})
    assert (sum_ms(watch, pid=10), sum_ms(watch, pid=11)) == approx((9, 5))
    assert sum_ms(watch, "engine", engine="video") == approx(13)
    assert sum_ms(watch, "engine", engine="render") == approx(9)


def test_a_processs_clients_add_up(machine):
    machine.client(10, 3, 1, render(0))
    machine.client(10, 4, 2, render(0))
    watch = watch_ms(machine)
    machine.client(10, 3, 1, render(3, memory=1))
    machine.client(10, 4, 2, render(4, memory=2))
    watch.until(lambda r: memory(r) == {10: 3})
    assert sum_ms(watch) == approx(7)


def test_cycles_are_a_share_of_total_cycles(machine):
    def set_client(cycles, total):
        machine.client(10, 3, 1, {"cycles-vcs": cycles, "total-cycles-vcs": total,
                                  "engine-capacity-vcs": 2}, driver="xe")

    set_client(100, 5000)
    watch = machine.watch()
    assert state(row(watch.next(), "gpu_task"), "engine_busy_pct") == "undefined"
    set_client(700, 6000)
    record = watch.until(lambda r: harness.rows(r, "engine"))
    assert row(record, "engine", engine="vcs")["values"]["engine_busy_pct"] == approx(30)


def test_cycles_alone_are_a_share_of_the_highest_frequency(machine):
    def set_client(cycles):
        machine.client(10, 3, 1, {"cycles-npu": cycles, "maxfreq-npu": "500 MHz"}, driver="npu",
                       pdev=None, node="/dev/accel/accel0")

    set_client(0)
    watch = watch_ms(machine)
    set_client(4_000_000)
    found = row(watch.until(lambda r: row(r, "gpu_task")["values"]["ms"]), "gpu_task")
    assert (found["values"]["ms"], state(found, "ms")) == (approx(8), "estimated")


def test_amdgpu_names_an_engine_only_once_used(machine):
    machine.client(10, 3, 1, {"memory-vram": "1 KiB"}, driver="amdgpu")
    watch = watch_ms(machine)
    assert row(watch.next(), "gpu_task")["values"]["ms"] == 0
    machine.client(10, 3, 1, {"memory-vram": "1 MiB", "engine-dec": 6 * MS}, driver="amdgpu")
    watch.until(lambda r: memory(r) == {10: 1 << 20})
    assert sum_ms(watch) == approx(6)


def test_what_a_driver_leaves_out_is_not_zero(machine):
    machine.client(10, 3, 1, {}, driver="panfrost", pdev=None)
    found = row(machine.once(), "gpu_task")
    assert state(found, "engine_busy_pct") == state(found, "gpu_mem_bytes") == "unsupported"


def test_without_an_id_a_client_is_an_estimate(machine):
    machine.client(10, 3, None, render(0))
    assert "client id" in reason(row(machine.once(), "gpu_task"), "gpu_mem_bytes")


def test_a_device_off_pci_is_found_through_its_node(machine):
    machine.card(0, "msm_dpu", "ae01000.display-controller")
    machine.client(10, 3, 1, render(0), driver="msm", pdev=None)
    record = machine.once()
    assert row(record, "gpu")["gpu"] == row(record, "gpu_task")["gpu"]


def test_only_drm_nodes_are_clients(machine):
    machine.client(10, 3, 1, render(0), node="/tmp/dev/dri/card0")
    machine.descriptor(11, 3, "pos:\t0\nflags:\t02")
    machine.client(12, 3, 2, render(0), node="/dev/dri/card0")
    assert list(memory(machine.once())) == [12]


@pytest.mark.parametrize("name, expected", [
    ("i915", None), ("panfrost", 36496 << 10), ("xe", (192 + 23992) << 10)])
@pytest.mark.parametrize("blank", [" ", "\t"])
def test_the_kernels_examples(machine, name, expected, blank):
    lines = harness.shared_data(f"fdinfo/{name}.txt").read_text().splitlines()
    machine.descriptor(10, 3, "\n".join(blank.join(line.split(None, 1)) for line in lines))
    record = machine.once()
    assert memory(record) == {10: expected}
    assert row(record, "gpu")["driver"] == name


def test_engines_are_the_clients_sum_where_the_pmu_is_denied(machine):
    if harness.paranoid() < 1:
        pytest.skip("anyone may count devices here")
    machine.i915(rcs0_busy=1)
    machine.client(10, 3, 1, render(0))
    machine.client(11, 3, 2, render(0))
    watch = watch_ms(machine, unprivileged=True)
    machine.client(10, 3, 1, render(3, memory=1))
    machine.client(11, 3, 2, render(4, memory=1))
    record = watch.until(lambda r: memory(r) == {10: 1, 11: 1})
    assert sum_ms(watch, "engine") == approx(7)
    assert state(row(record, "engine"), "ms") == "estimated"
    assert state(row(record, "gpu_task", pid=10), "ms") == "exact"


def test_the_pmu_wins_where_it_is_allowed(machine):
    harness.need_cpu_perf()
    machine.i915(rcs0_busy=1)
    machine.client(10, 3, 1, render(0))
    record = machine.once()
    assert row(record, "engine")["engine"] == "rcs0"
    assert memory(record) == {10: 1000}


def test_hidden_processes_are_mentioned(machine):
    machine.client(10, 3, 1, render(0))
    machine.client(11, 3, 2, render(0))
    (machine.proc / "11/fd").chmod(0)
    done = harness.run(*machine.arguments("-b", "-n1"), env=machine.env, unprivileged=True)
    (machine.proc / "11/fd").chmod(0o755)
    assert "Other users" in done.stdout + done.stderr


@pytest.mark.parametrize("scope, pids", [
    (["-p", "11"], [11]), (["-t", "10"], [10]), (["-u", "2000"], [11]), ([], [10, 11])])
def test_the_scope_narrows_tasks_but_not_the_gpu(machine, scope, pids):
    machine.process(11, uid=2000)
    machine.client(10, 3, 1, render(0))
    machine.client(11, 3, 2, render(0))
    record = machine.once(*scope)
    assert sorted(memory(record)) == pids
    assert row(record, "gpu")["values"]["gpu_mem_bytes"] == 2000


def test_odd_names_stay_text(machine):
    machine.process(10, 'a) "b\n\x1b[1m')
    machine.client(10, 3, 1, {'engine-\x1b"x': 0})
    assert row(machine.once(), "gpu_task")["comm"].startswith('a) "b')
    assert "\x1b" not in machine.text()


def test_new_clients_are_found_and_closed_ones_go(machine):
    machine.client(10, 3, 1, render(0))
    watch = watch_ms(machine)
    machine.client(11, 3, 2, render(70_000))
    shutil.rmtree(machine.proc / "10")
    watch.until(lambda r: list(memory(r)) == [11])
    assert sum_ms(watch) == 0


def test_the_search_is_slower_than_the_refresh(machine):
    machine.client(10, 3, 1, render(0))
    with opens_in(machine.proc / "10") as opened:
        records = harness.records(*machine.arguments("-n20"), env=machine.env)
        searches = opened(folders=True).count("fd")
    assert 1 <= searches <= 1 + sum(r["interval_s"] for r in records) / 2


def test_the_search_is_bounded(machine):
    machine.client(10, 3, 1, render(0))
    for fd in range(4, 21_000):
        (machine.proc / f"10/fd/{fd}").symlink_to("/dev/null")
    machine.client(11, 3, 2, render(0))
    watch = machine.watch()
    assert list(memory(watch.seen[0])) == [10]
    watch.until(lambda r: sorted(memory(r)) == [10, 11])
    assert len(watch.seen) == 4


def test_the_overview_searches_no_process(machine):
    machine.i915(rcs0_busy=1)
    machine.client(10, 3, 1, render(0))
    with opens_in(machine.proc / "10") as opened:
        machine.once(view="overview", panes="gpu")
        assert opened(folders=True) == []


def test_a_launched_command_is_the_scope(machine):
    machine.client(10, 3, 1, render(0))
    # It enters itself into the tree, as the child of the shell that pmtop launched.
    script = f"""
import os, pathlib, shutil, time
own = pathlib.Path("{machine.root}/own")
shutil.copytree("{machine.proc}/10", own, symlinks=True)
shutil.copy("/proc/self/stat", own)
(own / "fdinfo/3").write_text("drm-driver: i915\\ndrm-client-id: 2\\ndrm-total-a: 77\\n")
own.rename("{machine.proc}/%d" % os.getpid())
time.sleep(60)
"""
    watch = machine.watch("--", "sh", "-c", '"$@"; true', "sh", sys.executable, "-c", script)
    assert list(memory(watch.until(memory)).values()) == [77]


def test_an_amdgpu_from_before_the_common_keys_is_mentioned(machine):
    machine.card(0, "amdgpu", "0000:03:00.0", {"gpu_busy_percent": 80})
    machine.descriptor(10, 3, "pdev:\t0000:03:00.0\npasid:\t32769\nvram mem:\t1024 kB")
    assert "amdgpu" in " ".join(note["text"] for note in machine.once()["notes"])


def test_work_that_goes_through_kfd_is_no_zero(machine):
    machine.card(0, "amdgpu", "0000:03:00.0", {"gpu_busy_percent": 97})
    machine.descriptor(10, 3, "", node="/dev/kfd")
    machine.client(10, 4, 1, {"memory-vram": "1 KiB"}, driver="amdgpu", pdev="0000:03:00.0")
    write(machine.sys, {"class/kfd/kfd/proc/10/pasid": 1})
    found = row(machine.once(), "gpu_task")
    assert found["values"]["engine_busy_pct"] is None and "ROCm" in reason(found, "engine_busy_pct")
