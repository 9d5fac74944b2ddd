"""The power9 and arm64 profiles on the real drivers. Emulation proves scheduling, not meaning."""

import json
import re

import pytest

import guest
import harness

PROFILE = (harness.ROOT / "profiles/power9.yaml").read_text()
PRESETS = re.findall(r"^  (PAPI_\w+):", PROFILE, re.M)
BUS_CODES = re.findall(r"event: r(\w+), companion", PROFILE)
BUS_LISTS = [[f"r{code}" for code in BUS_CODES[i:i + 16]] for i in range(0, len(BUS_CODES), 16)]
BUS_LISTS.append(["PM_L2_LD_MISS:u", "r26880:u", "cpu/event=0x160a4/", "r0x16082"])
VIEWS = "overview topdown cache branch tlb flops memory power papi containers".split()


@pytest.fixture(scope="module")
def power9():
    runs = {"loop": "-M PAPI_TOT_INS,ipc -e PM_RUN_INST_CMPL -- user_loop 200"}
    runs.update({name: f"-M {name} -- user_loop 20" for name in PRESETS})
    runs.update({name: f"--view {name} -a -- user_loop 200" for name in VIEWS})
    runs.update({f"bus{i}": f"-e {','.join(events)} -- user_loop 200"
                 for i, events in enumerate(BUS_LISTS)})
    return guest.run("ppc64el", "\n".join(
        [f"pmtop -j -d 60 --raw {options} >{name}" for name, options in runs.items()]
        + ["pmtop --explain -j >explained"]))


def loop_row(result, name):
    row, = harness.rows(result.records(name)[-1], "task", comm="user_loop")
    return row


def test_power9_is_picked_and_counts_a_known_loop(power9):
    assert power9.records("loop")[-1]["profile"] == "power9"
    values = loop_row(power9, "loop")["values"]
    assert values["PAPI_TOT_INS"] == pytest.approx(200e6, rel=0.01)
    assert values["PM_RUN_INST_CMPL"] == pytest.approx(200e6, rel=0.01)
    assert values["ipc"] == pytest.approx(1, rel=0.01)  # the emulator's clock counts instructions


def test_every_preset_is_scheduled(power9):
    assert len(PRESETS) >= 43
    for name in PRESETS:
        row = loop_row(power9, name)
        assert row["values"][name] is not None, row
        assert all(raw["running_ns"] > 0 for raw in row["raw"].values()), row


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_is_scheduled(power9, view):
    row = loop_row(power9, view)
    counted = {name: raw for name, raw in row["raw"].items() if name.startswith("PM_")}
    assert counted and all(raw["running_ns"] > 0 for raw in counted.values()), row
    # A process that has exited has no memory left to read.
    assert "not_counted" not in (quality["state"] for name, quality in row["quality"].items()
                                 if not name.startswith("rss_")), row


def test_the_driver_refuses_no_event_of_any_metric(power9):
    events = [event for group in json.loads(power9.text("explained"))["groups"]
              for event in group["events"] if event["name"].startswith("PM_")]
    assert len(events) > 45 and [event for event in events if "refused" in event] == []


def test_cache_bus_events_count_when_typed_raw(power9):
    assert len(BUS_CODES) == 127
    for i, events in enumerate(BUS_LISTS):
        row = loop_row(power9, f"bus{i}")
        assert all(row["values"][event] is not None for event in events), row


def test_arm64_is_picked_and_invents_no_zero():
    result = guest.run("arm64", "pmtop -j -d 60 -M ipc,llc_mpki,dtlb_mpki -- user_loop 100 >loop")
    row = loop_row(result, "loop")
    assert result.records("loop")[-1]["profile"] == "arm64"
    assert row["values"]["ipc"] == pytest.approx(1, rel=0.01)
    assert harness.state(row, "llc_mpki") == harness.state(row, "dtlb_mpki") == "unsupported"


def test_the_self_test_passes_and_catches_a_wrong_formula():
    result = guest.run("arm64", "pmtop --selftest -j >right\n"
                       "pmtop --selftest -j --profile /wrong.yaml >wrong || echo $? >failed",
                       files={"wrong.yaml": "extends: arm64\n"
                                            "metrics: {ipc: 2 * instructions / cycles}"})
    right, wrong = ({check["name"]: check["state"] for check in result.records(name)[0]["checks"]}
                    for name in ("right", "wrong"))
    assert "failed" not in right.values() and right["ipc times cycles"] == "passed"
    assert wrong["ipc times cycles"] == "failed" and result.text("failed") == "1\n"


def test_an_event_that_the_core_lacks_is_no_zero():
    record, = guest.run("arm64", "pmtop -j -n 1 -d 0.1 --pane cpu -M ipc,llc_mpki,branch_rate",
                        cpu="neoverse-n1").records()
    values = record["panes"]["cpu"]["total"]["values"]
    assert record["profile"] == "neoverse-n1" and values["ipc"] > 0
    assert values["llc_mpki"] is values["branch_rate"] is None


@pytest.mark.parametrize("arch, views", [("ppc64el", "topdown cache papi"), ("arm64", "overview")])
def test_a_view_is_planned_alike_while_another_one_counts(arch, views):
    """The screen changes its view without stopping the old one's counters."""
    plans = f"for view in {views}; do pmtop --explain -j --view $view; done"
    result = guest.run(arch, f"""
        {plans} >alone
        pmtop -j -d 0.2 -e cycles,instructions,cycles:u,instructions:u,cycles:k >old &
        until [ -s old ]; do sleep 0.05; done
        {plans} >beside; kill $!
    """)
    assert "instructions" in result.text("alone").lower()
    assert result.text("beside") == result.text("alone")
