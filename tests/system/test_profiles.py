"""The shipped profiles against the vendors' tables, and their uncore metrics on saved trees."""

import csv
import json
import re

import pytest

import harness
from simulated import Machine

PROFILES = sorted(path.stem for path in harness.ROOT.glob("profiles/*.yaml")
                  if path.stem != "common")
CORES = {
    "skylake": ["Skylake-SP"], "skylake-smt": ["Skylake-SP"], "icelake": ["Ice Lake-SP"],
    "sapphirerapids": ["Sapphire Rapids"], "alderlake": ["Alder Lake P", "Alder Lake E"],
    "zen2": ["Zen 2"], "zen3": ["Zen 3"], "zen4": ["Zen 4"], "zen5": ["Zen 5"],
}
# The table's names for events that a profile calls otherwise. Several mean their masks together.
REFILLS = "ls_refills_from_sys.ls_mabresp_"
SYNONYMS = {
    "PERF_METRICS.RETIRING": "topdown-retiring",
    "PERF_METRICS.BAD_SPECULATION": "topdown-bad-spec",
    "PERF_METRICS.FRONTEND_BOUND": "topdown-fe-bound",
    "PERF_METRICS.BACKEND_BOUND": "topdown-be-bound",
    "UNC_MC_RDCAS_COUNT_FREERUN": "UNC_MC._RDCAS_COUNT_FREERUN",
    "UNC_MC_WRCAS_COUNT_FREERUN": "UNC_MC._WRCAS_COUNT_FREERUN",
    "ls_refills_from_sys.all": REFILLS + ".*",
    "ls_refills_from_sys.dram": REFILLS + ".*_dram",
    "ls_any_fills_from_sys.all": "l1_data_cache_fills_all",
    "l2_dtlb_misses": "ls_l1_d_tlb_miss.all_l2_miss",
    "l2_itlb_misses": "bp_l1_tlb_miss_l2_tlb_miss.all",
    "l2_pf_miss_l2_hit_l3": r"l2_pf_miss_l2_hit_l3\..*",
    "l2_pf_miss_l2_l3": r"l2_pf_miss_l2_l3\..*",
    "l3_lookup_state.all": "l3_lookup_state.all_.*",
    "l3_lookup_state.l3_miss": "l3_misses",
}


def table(name):
    with open(harness.shared_data(name)) as file:
        return list(csv.DictReader(file, delimiter="\t"))


def listing(what, profile):
    return json.loads(harness.run("--list", what, "-j", "--profile", profile).stdout)[what]


def coded_events(profile):
    """Name, PMU and code of each event that the profile gives by its code."""
    for event in listing("events", profile):
        code = re.fullmatch(r"(?:r|(\w+)/config=0x)([0-9a-f]+)/?", event.get("spec", ""))
        if code:
            yield event["name"], code[1] or "cpu", int(code[2], 16)


@pytest.mark.parametrize("profile", CORES)
def test_x86_encodings_agree_with_the_vendors(profile):
    rows = [row for row in table("x86-events.tsv") if row["cpu"] in CORES[profile]]
    checked = 0
    for name, pmu, code in coded_events(profile):
        name = re.sub(r"^[PE]\.", "", name)
        wanted = 0
        for row in rows:
            if re.match(rf"{pmu}(_[N01])?/", row["encoding"]) and (
                    row["event name"] == name
                    or re.fullmatch(SYNONYMS.get(name, ""), row["event name"])):
                wanted |= int(row["encoding"].split("config=")[1], 16)
        # tests/trials checks the others against perf's tables.
        assert not wanted or code == wanted, name
        checked += bool(wanted)
    assert checked >= 10


def test_power9_encodings_agree_with_libpfm():
    wanted = {row["event"]: int(row["code"], 16) for row in table("power9-events.tsv")}
    wanted.update(PM_RUN_CYC=0x600f4, PM_RUN_INST_CMPL=0x500fa)  # on the two fixed counters
    codes = {name: code for name, _, code in coded_events("power9")}
    assert len(codes) > 150 and codes.items() <= wanted.items()
    refused_alone = {row["events"] for row in table("power9-verdicts.tsv")
                     if row["kind"] == "single" and row["DD2.0"] != "accepted"}
    assert refused_alone <= codes.keys()


@pytest.mark.parametrize("profile", PROFILES)
def test_every_metric_is_described_and_the_contract_is_known(profile):
    metrics = {metric["name"]: metric for metric in listing("metrics", profile)}
    assert metrics.keys() >= set("""cpu_pct ipc tsc_mhz avg_mhz bzy_mhz busy_pct gpu_mhz
        gpu_sleep_pct gpu_irq_rate gpu_watts gpu_mem_bytes engine_busy_pct engine_wait_pct
        engine_sema_pct""".split())
    assert [name for name, metric in metrics.items()
            if not metric["unit"] or not metric["about"]] == []


CLOCK = "config=0x0"  # of the software PMU: nanoseconds


def saved_machine(folder, pmus):
    """Device PMUs that the real kernel serves from its clock."""
    harness.need_cpu_perf()
    cpu = harness.need_cpus(1)[0]
    files = {f"devices/system/cpu/{name}": cpu for name in ("online", "present", "possible")}
    for pmu, events in pmus.items():
        base = f"bus/event_source/devices/{pmu}"
        files[f"{base}/type"] = 1
        if pmu != "msr":
            files[f"{base}/cpumask"] = cpu
        for event, scale in events.items():
            files[f"{base}/events/{event}"] = CLOCK
            files[f"{base}/events/{event}.scale"] = scale
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{content}\n")
    return folder


def uncore(folder, pmus, profile, view):
    folder.mkdir(exist_ok=True)
    here = folder / "here.yaml"
    here.write_text(f"extends: {profile}\nmatch: {{}}\n")
    record, = harness.records("--sysfs", saved_machine(folder / "sys", pmus), "--profile", here,
                              "--view", view, "--pane", "uncore", "-n", 1, "-d", 0.3)
    pane = record["panes"]["uncore"]
    return {"total": pane["total"]["values"], **{row["pmu"]: row["values"] for row in pane["rows"]}}


def test_watts_and_idle_states(tmp_path):
    rows = uncore(tmp_path, {"power": {"energy-pkg": 65e-9}, "msr": {"tsc": 2},
                             "cstate_core": {"c6-residency": 1},
                             "cstate_pkg": {"c2-residency": 0.5}}, "intel", "power")
    assert rows["power"]["package_watts"] == pytest.approx(65, rel=0.05)
    for row in "cstate_core", "total":
        assert rows[row]["core_c6_pct"] == pytest.approx(50, rel=0.05)
    for row in "cstate_pkg", "total":
        assert rows[row]["package_c2_pct"] == pytest.approx(25, rel=0.05)
    assert rows["power"]["core_c6_pct"] is rows["total"]["dram_watts"] is None


@pytest.mark.parametrize("pmu, event", [
    ("uncore_imc", "data_reads"), ("uncore_imc_free_running_0", "data_read"),
    ("uncore_imc_0", "cas_count_read")])
def test_intels_memory_controllers_and_deep_idle_states(tmp_path, pmu, event):
    pmus = {pmu: {event: 1e-9}, "msr": {"tsc": 4},
            "cstate_core": {"c6-residency": 1, "c7-residency": 2}}
    assert uncore(tmp_path / "a", pmus, "intel",
                  "memory")[pmu.removesuffix("_0")]["mem_read_rate"] == (
        pytest.approx(1 << 20, rel=0.05))
    assert uncore(tmp_path / "b", pmus, "intel", "power")["cstate_core"]["core_c6_pct"] == (
        pytest.approx(75, rel=0.05))


def test_power9_memory_controllers_add_up(tmp_path):
    pmus = {f"nest_mcs{mcs}_imc": {f"PM_MCS{mcs}_128B_{way}_DISP_PORT{port}": scale
                                   for way in ("RD", "WR") for port in ("01", "23")}
            for mcs, scale in (("01", 1e-9), ("23", 3e-9))}
    rows = uncore(tmp_path, pmus, "power9", "memory")
    assert {pmu: row["mem_read_rate"] for pmu, row in rows.items()} == pytest.approx(
        {"nest_mcs01_imc": 128, "nest_mcs23_imc": 384, "total": 512}, rel=0.05)
    assert rows["total"]["mem_rate"] == pytest.approx(1024, rel=0.05)


@pytest.mark.parametrize("bpf", [1, 0], ids=["bpf", "descriptors"])
def test_an_alder_lake_without_e_cores_has_its_metrics(tmp_path, bpf):
    """The kernel still lists cpu_atom there, with no CPU in it."""
    machine = Machine(tmp_path, processor=("GenuineIntel", 6, 0x97), bpf=bpf)
    machine.core("cpu_core", 4, cpus=[0, 1], counters=8, instructions=3, others=0.03)
    machine.core("cpu_atom", 7, files={"cpus": ""})
    machine.task(100, cpu=0)
    record = machine.records("-n", 2, "-M", "ipc,l1d_mpki", "-e", "cpu_atom/event=1/")[-1]
    for row in (*harness.rows(record, "cpu", cpu=0), *harness.rows(record, "task", pid=100),
                record["panes"]["cpu"]["total"]):
        assert [row["values"]["ipc"], row["values"]["l1d_mpki"]] == pytest.approx([1.5, 10], 1e-3)
    assert harness.rows(record, "cpu")[0]["values"]["cpu_atom/event=1/"] is None
    machine.report("--doctor")
    assert "cpu_atom" not in {call["pmu"] for call in machine.opens()}


@pytest.mark.parametrize("siblings, profile, other", [
    (["0", "1"], "skylake", "skylake-smt"), (["0-1", "0-1"], "skylake-smt", "skylake")])
def test_skylakes_top_down_is_never_taken_from_the_wrong_recipe(tmp_path, siblings, profile, other):
    machine = Machine(tmp_path, processor=("GenuineIntel", 6, 0x55))
    for cpu, listed in enumerate(siblings):
        machine.write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", listed)
    machine.core()
    record, = machine.records("-n", 1, "-M", "retiring_pct")
    assert record["profile"] == profile
    right = record["panes"]["cpu"]["total"]["values"]["retiring_pct"]
    assert right == pytest.approx(0.125, rel=0.01)
    assert (0x23c in {call["config"] for call in machine.opens()}) == (profile == "skylake-smt")
    record, = machine.records("-n", 1, "-M", "retiring_pct", "--profile", other)
    assert record["panes"]["cpu"]["total"]["values"]["retiring_pct"] in (None, pytest.approx(right))
