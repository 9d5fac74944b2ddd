"""Recordings travel between architectures."""

import datetime

import pytest

import guest
import harness
from replaying import as_replayed, within

VIEWS = {"default": "-a", "cache": "--view cache -H"}


def test_power9_and_this_machine_replay_each_others_recordings(tmp_path):
    ours = harness.records("--raw", "-d", 0.05, "-n", 2, "--record", tmp_path / "ours")
    script = "".join(f"pmtop -j --raw -d 0.05 --record {name} {options} -- user_loop 100 "
                     f">{name}.json\n" for name, options in VIEWS.items())
    result = guest.run("ppc64el", script + "pmtop -j --raw --replay /ours >ours.json",
                       files={"ours": tmp_path / "ours"})
    assert within(as_replayed(ours), result.records("ours.json"))
    for name in VIEWS:
        replayed = harness.records("--raw", "--replay", "-", input=result.files[name],
                                   unprivileged=True)
        assert within(as_replayed(result.records(f"{name}.json")), replayed)
        assert {record["profile"] for record in replayed} == {"power9"}

    total = harness.records("--replay", "-", "-M", "m=PM_RUN_INST_CMPL/1e6",
                            input=result.files["default"])[-1]
    loop, = harness.rows(total, "task", comm="user_loop")
    assert loop["values"]["m"] == pytest.approx(100, rel=0.02)


@pytest.mark.parametrize("pinned", ["", "-M ipc -e cycles:uD,cycles:kD,instructions:uD"])
def test_a_change_between_views_with_hardware_counters_leaves_no_gap(pinned):
    result = guest.run("arm64", rf"""
        mkdir -p /dev/pts; mount -t devpts none /dev/pts
        TERM=xterm typist "$(printf 'jvtopdown\rjjq')" pmtop -d 0.1 {pinned} --record /tmp/r
        pmtop --replay /tmp/r -j
    """, workloads=("typist",))
    records = result.records()
    assert [records[i]["view"] for i in (0, -1)] == ["overview", "topdown"]
    assert records[0]["panes"]["cpu"]["total"]["values"]["ipc"] > 0
    assert any(records[-1]["panes"]["cpu"]["total"]["values"].values())
    first, last = (datetime.datetime.fromisoformat(records[i]["time"]) for i in (0, -1))
    assert sum(record["interval_s"] for record in records[1:]) == pytest.approx(
        (last - first).total_seconds(), abs=0.003)
