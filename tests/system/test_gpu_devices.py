"""Finding GPUs, the i915 and xe PMUs, and amdgpu's files."""

import csv
import io
import shutil

import pytest
from pytest import approx

import harness
from gpu_trees import CLOCK, ZERO, Machine, column, opens_in, reason, row, write
from harness import state

TICKS = {"engine-active-ticks": f"event={CLOCK}", "engine-total-ticks": f"event={CLOCK}"}
AMD_FILES = {
    "gpu_busy_percent": 37, "mem_info_vram_used": 1 << 30, "mem_info_vram_total": 8 << 30,
    "hwmon/hwmon3/temp1_input": 61500, "hwmon/hwmon3/power1_average": 87250000,
    "hwmon/hwmon3/freq1_input": 2100000000, "hwmon/hwmon3/freq2_input": 875000000,
    "power/runtime_status": "active", "power/runtime_suspended_time": 0,
}


@pytest.fixture
def machine(cleanup):
    return Machine(cleanup)


def near(number):
    return approx(number, rel=0.02)


def busy(record):
    return column(record, "engine", "engine", "engine_busy_pct")


def gpu_state(record, metric):
    return state(row(record, "gpu"), metric)


def test_no_gpu_is_one_calm_line(machine, screen):
    machine.card(0, "ast", "0000:02:00.0", renders=False)
    assert machine.text().count("No GPU found") == 1
    assert [pane["rows"] for pane in machine.once()["panes"].values()] == [[], [], []]
    terminal = screen("--sysfs", machine.sys, "--view", "gpu", env=machine.env)
    terminal.wait_for("No GPU found")
    assert "GPU engines" not in terminal.capture()


def test_the_overview_has_a_gpu_line_only_with_a_gpu(machine):
    machine.env = {}
    before = machine.once(view="overview", panes=None)
    if any(r["driver"] == "nvidia" for r in before["panes"].get("gpu", {}).get("rows", [])):
        pytest.skip("this machine has an NVIDIA GPU")
    assert "gpu" not in before["panes"]
    machine.card(0, "amdgpu", "0000:03:00.0", AMD_FILES)
    assert row(machine.once(view="overview", panes=None), "gpu")["values"]["gpu_watts"] == 87.25


@pytest.mark.parametrize("cpus, cpumask", [(1, True), (2, True), (64, True), (64, False)])
def test_a_device_counter_is_opened_once(machine, cpus, cpumask):
    harness.need_cpu_perf()
    machine.set_cpus(cpus)
    pmu = machine.i915(rcs0_busy=1)
    if not cpumask:
        (pmu / "cpumask").unlink()
    watch = machine.watch()
    assert busy(watch.next()) == {"rcs0": near(100)}
    assert state(row(watch.next(), "engine"), "engine_busy_pct") == "exact"
    assert watch.perf_descriptors() == 1


def test_it_is_opened_on_the_cpumask(machine):
    harness.need_cpu_perf()
    write(machine.i915(rcs0_busy=1), {"cpumask": 8000})
    assert "Invalid argument" in reason(row(machine.once(), "engine"), "engine_busy_pct")


def test_every_i915_event(machine):
    harness.need_cpu_perf()
    machine.i915(rcs0_busy=0.5, rcs0_wait=0.1, rcs0_sema=0.2, rcs0_queued=0.3, vcs1_busy=0.75,
                 vcs1_wait=0, rc6_residency=0.25, actual_frequency=900e-9,
                 requested_frequency=1100e-9, interrupts=3e-3, software_gt_awake_time=1)
    machine.pmu("power", {"energy-gpu": f"event={CLOCK}", "energy-gpu.scale": 7e-9,
                          "energy-gpu.unit": "Joules"}, {"format/event": "config:0-7"})
    record = machine.once()
    assert row(record, "engine", engine="rcs0")["values"] == near({
        "engine_busy_pct": 50, "engine_wait_pct": 10, "engine_sema_pct": 20,
        "engine_queued_pct": 30})
    video = row(record, "engine", engine="vcs1")
    assert video["values"]["engine_wait_pct"] == 0
    assert state(video, "engine_sema_pct") == "unsupported"
    measured = {k: v for k, v in row(record, "gpu", driver="i915")["values"].items() if v}
    assert measured == near({"gpu_busy_pct": 75, "gpu_sleep_pct": 25, "gpu_mhz": 900,
                             "gpu_requested_mhz": 1100, "gpu_irq_rate": 3e6, "gpu_watts": 7})


def test_units_come_from_sysfs(machine):
    harness.need_cpu_perf()
    write(machine.i915(rcs0_busy=0.4e-3, bcs0_busy=1),
          {"events/rcs0-busy.unit": "us", "events/bcs0-busy.unit": "furlongs"})
    record = machine.once()
    assert busy(record) == {"rcs0": near(40), "bcs0": None}
    assert "furlongs" in reason(row(record, "engine", engine="bcs0"), "engine_busy_pct")
    assert gpu_state(record, "gpu_busy_pct") == "estimated"


def test_several_gts_are_averaged(machine):
    harness.need_cpu_perf()
    machine.i915(rc6_residency_gt0=0.2, rc6_residency_gt1=1, actual_frequency_gt0=1000e-9,
                 actual_frequency_gt1=400e-9)
    record = machine.once()
    values = row(record, "gpu")["values"]
    assert (values["gpu_sleep_pct"], values["gpu_mhz"]) == near((60, 700))
    assert harness.rows(record, "engine") == []


def test_only_what_the_view_shows_is_opened(machine):
    harness.need_cpu_perf()
    machine.i915(rcs0_busy=1, rcs0_wait=1, rcs0_sema=1, actual_frequency=1, rc6_residency=1)
    assert machine.watch().perf_descriptors() == 5
    assert machine.watch(view="overview", panes="gpu").perf_descriptors() == 2
    assert machine.watch(panes="engine").perf_descriptors() == 3
    assert machine.watch(panes="gpu_task").perf_descriptors() == 0


def test_two_cards_give_two_sets_of_rows(machine):
    harness.need_cpu_perf()
    machine.card(0, "i915", "0000:00:02.0")
    machine.card(1, "i915", "0000:03:00.0")
    machine.i915(rcs0_busy=0.25)
    machine.i915("i915_0000_03_00.0", rcs0_busy=0.75)
    record = machine.once()
    assert column(record, "engine", "gpu", "engine_busy_pct") == near({0: 25, 1: 75})
    assert column(record, "gpu", "gpu", "gpu_busy_pct") == near({0: 25, 1: 75})
    assert record["panes"]["gpu"]["total"]["values"]["gpu_busy_pct"] == near(50)


def test_a_total_is_the_mean_of_what_was_measured(machine):
    harness.need_cpu_perf()
    machine.i915(rcs0_busy=1, rcs0_wait=0.4, bcs0_busy=1, bcs0_wait=0.2, vcs0_busy=1)
    total = machine.once()["panes"]["engine"]["total"]
    assert total["values"]["engine_wait_pct"] == near(30)
    assert state(total, "engine_wait_pct") == "estimated"


def test_gpu_names(machine):
    harness.need_cpu_perf()
    machine.card(0, "i915", "0000:b5:00.0")
    machine.card(1, "xe", "0000:00:02.0")
    machine.card(2, "i915", "0000:c1:00.0")
    machine.i915("i915_0000_b5_00.0", rcs0_busy=0.5)
    machine.xe(TICKS)
    record = machine.once()
    assert [r["driver"] for r in harness.rows(record, "gpu")] == ["i915", "xe", "i915"]
    assert column(record, "engine", "gpu", "engine_busy_pct") == near({0: 50, 1: 100})
    assert "no i915 PMU" in reason(row(record, "gpu", gpu=2), "gpu_mhz")


def test_a_gpu_that_vanishes_is_offline_until_it_returns(machine):
    harness.need_cpu_perf()
    pmu = machine.i915(rcs0_busy=0.5, rc6_residency=0.5)
    watch = machine.watch()
    pmu.rename(machine.root / "away")
    record = watch.until(lambda r: gpu_state(r, "gpu_sleep_pct") == "offline")
    assert state(row(record, "engine", engine="rcs0"), "engine_busy_pct") == "offline"
    assert watch.perf_descriptors() == 0
    (machine.root / "away").rename(pmu)
    watch.until(lambda r: busy(r)["rcs0"])
    assert all(busy(r)["rcs0"] in (None, near(50)) for r in watch.seen)


def test_a_driver_bound_anew_is_opened_anew(machine):
    harness.need_cpu_perf()
    pmu = machine.i915(rcs0_busy=0.5)
    watch = machine.watch()
    shutil.copytree(pmu, machine.root / "new")
    write(machine.root / "new", {"events/rcs0-busy.scale": 0.25})
    pmu.rename(machine.root / "old")
    (machine.root / "new").rename(pmu)
    watch.until(lambda r: busy(r)["rcs0"] == near(25))


def test_without_privilege_i915_falls_back_on_its_files(machine):
    if harness.paranoid() < 1:
        pytest.skip("anyone may count devices here")
    machine.i915(rcs0_busy=1, actual_frequency=1, rc6_residency=1, interrupts=1)
    write(machine.card(0, "i915", "0000:00:02.0") / "drm/card0",
          {"gt_act_freq_mhz": 350, "power/rc6_residency_ms": 5000})
    record = machine.once(unprivileged=True)
    found = row(record, "gpu")
    assert (found["values"]["gpu_mhz"], state(found, "gpu_mhz")) == (350, "estimated")
    assert found["values"]["gpu_sleep_pct"] == 0
    assert state(found, "gpu_irq_rate") == state(found, "gpu_busy_pct") == "denied"
    assert state(row(record, "engine", engine="rcs0"), "engine_busy_pct") == "denied"


def test_a_typed_event_belongs_to_the_device(machine):
    harness.need_cpu_perf()
    machine.set_cpus(2)
    machine.i915(rcs0_busy=1)
    event = ["--sysfs", machine.sys, "-e", "i915/rcs0-busy/", "-n1", "-d", "0.3"]
    record, = harness.records(*event)
    count = row(record, "uncore", pmu="i915")["values"]["i915/rcs0-busy/"]
    assert count == approx(record["interval_s"] * 1e9, rel=0.3)
    for on_a_task in (["--pane", "task"], ["-p", "1"], ["--", "true"]):
        assert "gpu_task" in harness.run(*event, *on_a_task, status=2).stderr


def test_xe_engines_are_found_by_asking(machine):
    harness.need_cpu_perf()
    # The software PMU ignores config1, so every class exists, once, on the first GT.
    machine.xe(TICKS, engine_class="config1:0-7")
    engines = ["rcs0", "bcs0", "vcs0", "vecs0", "ccs0"]
    assert busy(machine.once()) == near(dict.fromkeys(engines, 100))


def test_xe_names_the_gt_where_engines_repeat(machine):
    harness.need_cpu_perf()
    machine.xe(TICKS, gt="config1:0-3")
    assert set(busy(machine.once())) == {"rcs0", "rcs0-gt1", "rcs0-gt2", "rcs0-gt3"}


def test_xe_busy_is_a_ratio_of_ticks(machine):
    harness.need_cpu_perf()
    machine.xe({**TICKS, "engine-active-ticks": f"event={ZERO}"})
    assert busy(machine.once()) == {"rcs0": 0}
    machine.xe({**TICKS, "engine-total-ticks": f"event={ZERO}"})
    assert state(row(machine.once(), "engine"), "engine_busy_pct") == "undefined"


def test_xe_frequency_is_not_divided_by_time(machine):
    harness.need_cpu_perf()
    machine.xe({"gt-actual-frequency": f"event={CLOCK}", "gt-actual-frequency.unit": "MHz",
                "gt-actual-frequency.scale": 1e-6, "gt-c6-residency": f"event={CLOCK}",
                "gt-c6-residency.unit": "ms", "gt-c6-residency.scale": 0.3e-6})
    record = machine.once("-d", "0.25")
    found = row(record, "gpu")
    assert found["values"]["gpu_mhz"] == approx(record["interval_s"] * 1000, rel=0.3)
    assert found["values"]["gpu_sleep_pct"] == near(30)
    assert "out of C6" in reason(found, "gpu_sleep_pct")


def test_the_overview_opens_nothing_that_keeps_xe_awake(machine):
    harness.need_cpu_perf()
    machine.card(0, "xe", "0000:00:02.0", {"tile0/gt0/gtidle/idle_residency_ms": 70})
    machine.xe({**TICKS, "gt-c6-residency": f"event={CLOCK}"})
    watch = machine.watch(view="overview", panes="gpu")
    assert watch.perf_descriptors() == 0
    assert gpu_state(watch.next(), "gpu_sleep_pct") == "exact"
    assert gpu_state(watch.next(), "gpu_busy_pct") == "not_counted"


def test_a_suspended_xe_is_opened_when_it_wakes(machine):
    harness.need_cpu_perf()
    device = machine.card(0, "xe", "0000:00:02.0", {"power/runtime_status": "suspended"})
    machine.xe(TICKS)
    machine.client(10, 3, 1, {"resident-vram0": 4096}, driver="xe")
    with opens_in(machine.proc / "10/fdinfo") as opened:
        watch = machine.watch()
        assert (watch.perf_descriptors(), opened()) == (0, [])
    write(device, {"power/runtime_status": "active"})
    watch.until(lambda r: busy(r) == {"rcs0": near(100)} and harness.rows(r, "gpu_task"))


def test_a_discrete_card_has_its_own_energy_counter(machine):
    device = machine.card(0, "i915", "0000:03:00.0", {"hwmon/hwmon1/energy1_input": 10_000_000})
    watch = machine.watch("-M", "gpu_joules", panes="gpu")
    write(device, {"hwmon/hwmon1/energy1_input": 12_500_000})
    record = watch.until(lambda r: row(r, "gpu")["values"]["gpu_joules"])
    assert row(record, "gpu")["values"]["gpu_joules"] == approx(2.5)


def test_an_energy_counter_that_goes_back_gives_no_number(machine):
    device = machine.card(0, "i915", "0000:03:00.0", {"hwmon/hwmon1/energy1_input": 10 ** 10})
    watch = machine.watch("-M", "gpu_joules", panes="gpu")
    write(device, {"hwmon/hwmon1/energy1_input": 0})
    watch.until(lambda r: row(r, "gpu")["values"]["gpu_joules"] is None)
    write(device, {"hwmon/hwmon1/energy1_input": 10 ** 10})
    assert all((row(watch.next(), "gpu")["values"]["gpu_joules"] or 0) < 1 for _ in range(10))


def test_an_apus_memory_includes_gtt(machine):
    machine.card(0, "amdgpu", "0000:03:00.0", {
        "mem_info_vram_total": 512 << 20, "mem_info_vram_used": 100 << 20,
        "mem_info_gtt_total": 48 << 30, "mem_info_gtt_used": 24 << 30})
    assert row(machine.once(), "gpu")["values"]["gpu_mem_bytes"] == (24 << 30) + (100 << 20)


def test_an_apu_with_more_vram_than_gtt(machine):
    machine.card(0, "amdgpu", "0000:03:00.0", {
        "mem_info_vram_total": 64 << 30, "mem_info_vram_used": 1 << 30,
        "mem_info_gtt_total": 31 << 30, "mem_info_gtt_used": 20 << 30,
        "hwmon/hwmon1/in1_input": 800})
    assert row(machine.once(), "gpu")["values"]["gpu_mem_bytes"] == 21 << 30


def test_the_gpu_pane_alone_sees_amdgpus_video(machine):
    machine.card(0, "amdgpu", "0000:03:00.0", {"gpu_busy_percent": 0, "vcn_busy_percent": 90})
    assert row(machine.once(panes="gpu"), "gpu")["values"]["gpu_busy_pct"] == approx(90)


def test_impossible_readings_are_no_numbers(machine):
    machine.card(0, "amdgpu", "0000:03:00.0",
                 {"gpu_busy_percent": 65535, "hwmon/hwmon1/temp1_input": 511000})
    values = row(machine.once(), "gpu")["values"]
    assert values["gpu_busy_pct"] is None and values["gpu_celsius"] is None


def test_amdgpu(machine):
    machine.card(0, "amdgpu", "0000:03:00.0", AMD_FILES)
    record = machine.once()
    found = row(record, "gpu", driver="amdgpu")
    assert found["values"] == approx({
        "gpu_busy_pct": 37, "gpu_mhz": 2100, "gpu_mem_mhz": 875, "gpu_watts": 87.25,
        "gpu_celsius": 61.5, "gpu_mem_bytes": 1 << 30, "gpu_mem_total_bytes": 8 << 30,
        "gpu_sleep_pct": 0, "gpu_requested_mhz": None, "gpu_irq_rate": None})
    assert state(found, "gpu_busy_pct") == "estimated"
    assert state(found, "gpu_irq_rate") == "unsupported"
    assert busy(record) == {"gfx": approx(37)}


def test_a_real_cards_files(machine):
    lines = harness.shared_data("amdgpu-sysfs.tsv").read_text().splitlines()
    write(machine.sys, dict(line.removeprefix("/sys/").split("\t") for line in lines))
    values = row(machine.once(), "gpu", driver="amdgpu")["values"]
    assert (values["gpu_busy_pct"], values["gpu_mem_bytes"]) == (approx(4), 1490378752)


def test_a_bad_file_costs_only_itself(machine):
    machine.card(0, "amdgpu", "0000:03:00.0",
                 {**AMD_FILES, "gpu_busy_percent": "N/A", "mem_info_vram_used": -1})
    found = row(machine.once(), "gpu")
    assert "gpu_busy_percent" in reason(found, "gpu_busy_pct")
    assert (found["values"]["gpu_mem_bytes"], found["values"]["gpu_mhz"]) == (None, 2100)


def test_a_suspended_card_is_not_woken(machine):
    device = machine.card(0, "amdgpu", "0000:03:00.0",
                          {**AMD_FILES, "power/runtime_status": "suspended"})
    with opens_in(device, device / "hwmon/hwmon3") as opened:
        watch = machine.watch()
        assert "suspended" in reason(row(watch.next(), "gpu"), "gpu_watts")
        assert opened() == []
        write(device, {"power/runtime_status": "active"})
        watch.until(lambda r: row(r, "gpu")["values"]["gpu_watts"] == 87.25)
        assert "power1_average" in opened()


@pytest.mark.parametrize("view, changes, rests", [
    ("overview", {}, True),
    ("gpu", {}, False),
    ("overview", {"gpu_busy_percent": 5}, False),
    ("overview", {"drm/card0/card0-eDP-1/enabled": "enabled"}, False),
    ("overview", {"power/control": "on"}, False),
])
def test_the_overview_lets_an_idle_card_suspend(machine, view, changes, rests):
    device = machine.card(0, "amdgpu", "0000:03:00.0", {
        **AMD_FILES, "gpu_busy_percent": 0, "power/control": "auto",
        "power/runtime_suspended_time": 9000, "power/autosuspend_delay_ms": 15000, **changes})
    watch = machine.watch(view=view, panes="gpu" if view == "overview" else "gpu,engine")
    assert gpu_state(watch.seen[0], "gpu_watts") == "estimated"
    with opens_in(device, device / "hwmon/hwmon3") as opened:
        if rests:
            assert gpu_state(watch.next(), "gpu_watts") == "not_counted"
            assert opened() == []
        else:
            assert gpu_state(watch.next(), "gpu_watts") == "estimated"


def test_gpu_panes_reach_every_output(machine, screen):
    machine.card(0, "amdgpu", "0000:03:00.0", AMD_FILES)
    machine.client(10, 3, 1, {"memory-vram": "64 MiB"}, driver="amdgpu", pdev="0000:03:00.0")
    recording = machine.root / "recording"
    live = machine.once("--record", recording)
    assert harness.records("--replay", recording)[0]["panes"] == live["panes"]

    def output(name):
        return harness.run(*machine.arguments("-n1", "--format", name), env=machine.env).stdout

    cells = {(c["pane"], c["name"], c["metric"]): c["value"]
             for c in csv.DictReader(io.StringIO(output("csv")))}
    assert float(cells["gpu", "amdgpu", "gpu_watts"]) == 87.25
    assert float(cells["engine", "gfx", "engine_busy_pct"]) == approx(37)
    assert float(cells["gpu_task", "app", "gpu_mem_bytes"]) == 64 << 20
    assert any("gpu_watts" in line and line.endswith(" 87.25")
               for line in output("prometheus").splitlines())
    assert all(word in output("text") for word in ("amdgpu", "gfx", "app"))
    terminal = screen(*machine.arguments(), env=machine.env)
    for word in ("amdgpu", "gfx", "app"):
        terminal.wait_for(word)
