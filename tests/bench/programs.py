"""Cases with commands and real programs: start-up, repeats, stacks, a recorder."""

import json
import re
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import harness
import measure
import servers
from harness import PMTOP
from measure import table, target

PYTHON = ["/usr/bin/python3", "-c", """
import json, re, sys
def encode(n): return json.dumps([{"k": str(i)} for i in range(n)])
def search(text): return len(re.findall(r"\\d+", text))
for _ in range(int(sys.argv[1])): search(encode(20000))
"""]
# A machine's speed drifts by more than sampling costs, so this times the interruptions themselves.
INTERRUPTED = ["/usr/bin/python3", "-c", """
from time import perf_counter as now
began = last = now(); lost = 0
while last < began + 2:
    before, last = last, now()
    if last - before > 2e-6: lost += last - before
print(100 * lost / (last - began))
"""]
SQL = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000000) "
       "select count(distinct hex(i * 7919 % 500009)) from n")


def wall_ms(*words, **options):
    began = time.monotonic()
    subprocess.run(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   check=True, **options)
    return 1e3 * (time.monotonic() - began)


def beside_perf_stat(rounds, name, *words):
    times = measure.medians(rounds, {"`pmtop`": partial(wall_ms, PMTOP, *words),
                                     "`perf stat`": partial(wall_ms, "perf", "stat", *words)})
    table(["Program", "Start to exit, ms"], *times.items())
    return [target(f"{name}: time, of perf stat's", 100,
                   100 * times["`pmtop`"] / times["`perf stat`"], "%")]


def command(options):
    """`-e page-faults -- true`"""
    return beside_perf_stat(7 * options.rounds, "A short command", "-e", "page-faults", "--",
                            "true")


def repeats(options):
    """`-r 200 -e page-faults -- true`, and 200 comparisons of a command with itself"""
    targets = beside_perf_stat(options.rounds, "Repeated runs", "-r", 200, "-e", "page-faults",
                               "--",
                               "true")
    same = ["--bench", f"{harness.workload('touch_pages')} 200"]
    different = sum(
        json.loads(harness.run("-j", "-e", "task-clock", *same, *same).stdout)
        ["commands"][1]["change"]["task-clock"]["significant"] for _ in range(200))
    return [*targets, target("Equal commands called different (5% has a standard error of 1.5)", 8,
                             different / 2, "%")]


def stacks(options):
    """Stacks of python3 for 10 s at 999 Hz"""
    def ours(pid, folder):
        return measure.cpu_ms_with_helpers(PMTOP, "--view", "flame", "-F", 999, "-p", pid, "-n", 10,
                                           "--format", "folded", "-o", folder / "folded")

    def perf(pid, folder):
        record = ["perf", "record", "--call-graph", "dwarf", "-F", 999, "-N", "-p", pid]
        return (measure.cpu_ms_with_helpers(*record, "-o", folder / "data", "sleep", 10)
                + measure.cpu_ms_with_helpers("perf", "script", "-i", folder / "data"))

    def lost_pct(*monitor):
        return float(subprocess.check_output(list(map(str, [*monitor, *INTERRUPTED]))))

    def peaks_mb(pid):
        with harness.started(PMTOP, "--format", "folded", "-F", 999, "-p", pid, "-n", 200,
                             stdout=subprocess.DEVNULL) as monitor:
            for seconds in 10, 90:
                time.sleep(seconds)
                yield measure.memory_mb(monitor.pid)["resident_mb"]

    with tempfile.TemporaryDirectory() as folder, harness.started(*PYTHON, 10 ** 9) as process:
        short_mb, long_mb = peaks_mb(process.pid)
        costs = measure.medians(options.rounds, {
            "`pmtop`": partial(ours, process.pid, Path(folder)),
            "`perf record` and `perf script`": partial(perf, process.pid, Path(folder))})
    table(["Program", "CPU, ms"], *costs.items())
    table(["pmtop's peak after 10 s, MB", "After 100 s, MB"], [short_mb, long_mb])
    lost = measure.medians(3 * options.rounds, {
        "nothing": lost_pct,
        "`pmtop`": partial(lost_pct, PMTOP, "--view", "flame", "-F", 999, "-o", "/dev/null", "--"),
        **{f"`{words}`": partial(lost_pct, *words.split(), "-qN", "-F", 999, "-o", "/dev/null")
           for words in ("perf record --call-graph dwarf", "perf record")}})
    table(["Sampled by", "Time in interruptions, %"], *lost.items())
    ours_ms, perf_ms = costs.values()
    return [target("Stacks: CPU, of perf's", 10, 100 * ours_ms / perf_ms, "%"),
            target("Stacks: memory after 100 s, of that after 10 s", 110, 100 * long_mb / short_mb,
                   "%"),
            target("Stacks: the program's time lost", 3, lost["`pmtop`"] - lost["nothing"], "%")]


def unwinding(_):
    """Whole stacks of Debian's programs"""
    def total(*words):
        with tempfile.NamedTemporaryFile("r") as out:
            harness.run("-j", "--view", "flame", "-F", 999, "-o", out.name, *words,
                        cwd=harness.ROOT,
                        stdout=subprocess.DEVNULL)
            return harness.parse_records(out.read())[-1]

    def share(found, wanted):
        return 100 * sum(row["samples"] for row in found if wanted(row)) / sum(
            row["samples"] for row in found)

    compile_c = "for f in src/tui/[a-k]*.c; do gcc -O2 -Isrc -D_GNU_SOURCE -S -o - $f; done"
    compile_cxx = "echo '#include <regex>\nstd::regex r(\"a\");' | g++ -O2 -xc++ -S -o - -"
    runs = {"python3": total("--", *PYTHON, 200),
            "xz": total("--", "xz", "-c", "/usr/bin/python3.11"),
            "cc1": total("--", "sh", "-c", compile_c),
            "cc1plus": total("--", "sh", "-c", compile_cxx),
            "sqlite3": total("--", "sqlite3", ":memory:", SQL)}
    with servers.redis() as (process, client):
        runs["redis-server"] = total("-p", process.pid, "--", *client, "-n", 300_000)
    found = {name: harness.rows(run, "stack", comm=name) for name, run in runs.items()}
    whole = {name: share(rows, lambda row: row["unwind"] != "cut") for name, rows in found.items()}
    table(["Program", "Samples", "Lost", "Reach their root, %", "Of those, inferred, %"],
          *([name, sum(row["samples"] for row in rows), runs[name]["lost_samples"],
             f"{whole[name]:.2f}", share(rows, lambda row: row["unwind"] == "inferred")]
            for name, rows in found.items()))
    in_script = [row for row in found["python3"] if "PyRun_SimpleStringFlags" in row["stack"]]
    return [target("Cut stacks, in the worst program", 0.5, 100 - min(whole.values()), "%"),
            target("Python samples without their frames", 1,
                   share(in_script, lambda row: not any(
                       re.match("<module>|encode|search", name) for name in row["stack"])), "%")]


def recorder(_):
    """The recorder beside atop, with 500 processes of which 50 wake in each interval"""
    def cost(words_for):
        with tempfile.TemporaryDirectory() as folder:
            def run(count):
                cpu_ms = measure.total_cpu_ms(*words_for(f"{folder}/{count}", count))
                return cpu_ms, sum(path.stat().st_size for path in (
                    Path(folder, str(count)), *Path(folder, str(count)).glob("*"))
                                   if path.is_file())

            (short_ms, short_bytes), (long_ms, long_bytes) = run(2), run(17)
        return [(long_ms - short_ms) / 15, (long_bytes - short_bytes) / 15 * 86400 / 5 / 1e6]

    sleepers = harness.workload("sleepers")
    with harness.started("sh", "-c",
                         f"for i in $(seq 450); do sleep 1000 & done; for i in $(seq 50); "
                         f"do {sleepers} 1 1 500 & done; wait", stdout=subprocess.DEVNULL):
        time.sleep(2)
        ours = cost(lambda path, count: [PMTOP, "--record", f"{path}/", "-n", count])
        atop = cost(lambda path, count: ["atop", "-w", path, 1, count])
    table(["Program", "CPU per interval, ms", "A day's 17,280 intervals, MB"],
          ["`pmtop`", *ours], ["`atop`", *atop])
    return [target("Recorder: a day", 50, ours[1], " MB"),
            target("Recorder: CPU, of atop's", 100, 100 * ours[0] / atop[0], "%"),
            target("Recorder: disk, of atop's", 100, 100 * ours[1] / atop[1], "%")]


def day(_):
    """A day's 17,280 intervals of 50 busy processes, recorded 10 ms apart"""
    script = f"for i in $(seq 50); do {harness.workload('sleepers')} 1 1 8 & done; wait"
    with tempfile.TemporaryDirectory() as folder:
        with harness.started("sh", "-c", script, stdout=subprocess.DEVNULL):
            harness.run("--record", f"{folder}/log/", "--keep", "100M", "-I", 10, "-n", 17_280,
                        timeout=600)
        seek_ms = max(wall_ms(PMTOP, "--replay", f"{folder}/log", "-j", "-n", 1, "--from", moment)
                      for moment in ("+1s", "+80s", "-1s"))
        page = Path(folder, "page")
        page_s = wall_ms(PMTOP, "--replay", f"{folder}/log", "--format", "html", "-o", page) / 1e3
        page_mb = page.stat().st_size / 1e6
    table(["Slowest `--from`, ms", "HTML page, MB", "Making it, s"], [seek_ms, page_mb, page_s])
    return [target("A day's recording: any moment in", 300, seek_ms, " ms"),
            target("A day's recording: its HTML page", 5, page_mb, " MB")]
