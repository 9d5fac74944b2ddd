"""What the tests of functions and symbols share."""

import collections

import harness

UNATTRIBUTED = "[unattributed]"


def functions(*args, **options):
    """The total record's function rows, for options that end with `-- COMMAND` or `--total`."""
    total = harness.records("--pane", "function", *args, **options)[-1]
    assert total["kind"] == "total"
    return harness.rows(total, "function")


def sums(rows, column, key="symbol"):
    """A column summed by symbol, over function rows or sample records."""
    totals = collections.Counter()
    for row in rows:
        totals[row[key]] += row["values"][column]
    return totals


def share(totals, name):
    return totals[name] / sum(totals.values())


def time_ms(*command, **options):
    """The milliseconds that a command spends in each function."""
    rows = functions("-e", "cpu-clock", "-d", 600, "--", *command, **options)
    return collections.Counter({k: ns / 1e6 for k, ns in sums(rows, "cpu-clock").items()})


def samples(records):
    return [record for record in records if record["kind"] == "sample"]
