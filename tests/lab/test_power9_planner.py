"""The planner against the real POWER9 driver, on sets of events whose verdicts are known.

A seeded sample runs by default. PMTOP_SWEEP=all runs every set.
"""

import csv
import os
import random

import guest
import harness

SAMPLE = 40
# The driver accepts 0x3e054 ahead of these, and then runs the group only once.
RUNS_ONCE = ("0x1c04e,0x400f0,0x3006a,0x368a2", "0x3688e,0x48ac,0x400f0,0x2c01e,0xc0ac,0x3c058")
# Long enough for each of the groups that a set can need to get several turns.
COUNT = "pmtop -j --raw -n 1 -d 0.3 --pane cpu"


def chosen_sets():
    with harness.shared_data("power9-verdicts.tsv").open() as file:
        sets = list(csv.DictReader(file, delimiter="\t"))
    if os.environ.get("PMTOP_SWEEP") == "all":
        return sets
    kinds = [[entry for entry in sets if entry["kind"] == kind] for kind in ("random", "single")]
    return ([entry for entry in sets if entry["kind"] not in ("random", "single")
             or entry["codes"] in RUNS_ONCE] +
            [entry for kind in kinds for entry in random.Random(9).sample(kind, SAMPLE)])


def events_of(entry):
    return ["r" + code.removeprefix("0x") for code in entry["codes"].split(",")]


def faults(entry, record):
    row, = harness.rows(record, "cpu")
    for event in events_of(entry):
        state, raw = harness.state(row, event), row["raw"].get(event)
        if row["values"][event] is None:
            yield f"{event} is {state}: {row['quality'][event].get('reason')}"
        elif entry["DD2.0"] == "accepted" and raw["running_ns"] != raw["enabled_ns"]:
            yield f"{event} is multiplexed"


def test_every_event_counts_and_an_accepted_set_is_not_multiplexed():
    sets = chosen_sets()
    script = "".join(f"{COUNT} -e {','.join(events_of(entry))}\n" for entry in sets)
    records = guest.run("ppc64el", script, timeout=3000).records()
    assert len(records) == len(sets)
    assert {entry["events"]: found for entry, record in zip(sets, records)
            if (found := list(faults(entry, record)))} == {}


def test_groups_are_as_few_as_the_counters_allow():
    """Four events that all need PMC1 take four groups; the others ride along."""
    events = "r100f2,r1e054,r1001c,r100f8,r600f4,r500fa,r300f0,r400f0,r20016"
    result = guest.run("ppc64el", f"""
        pmtop -j --explain -e {events}
        pmtop -j --explain -e PM_L2_LD_MISS
        pmtop -j --explain -e PM_CYC,PM_INST_CMPL
        pmtop -j --explain -e '{{r100f2,r1e054,r300f0}}'
    """)
    stack, companion, alternative, written = (
        [[event["config"] + "!" * ("refused" in event) for event in group["events"]]
         for group in plan["groups"]] for plan in result.records())
    assert len(stack) == 4 and sum(map(len, stack)) == 9
    assert companion == [["0x46080", "0x26080"]]
    assert alternative == [["0x1001e", "0x20002"]]
    assert written == [["0x100f2", "0x300f0"], ["0x1e054!"]]
