"""pmtop's cost beside other monitors, as Markdown tables. doc/performance.md has the method."""

import argparse
import contextlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / name) for name in ("system", "lab")]

import guest  # noqa: E402
import harness  # noqa: E402
import measure  # noqa: E402
import simulated  # noqa: E402
import programs  # noqa: E402
import servers  # noqa: E402
from harness import PMTOP  # noqa: E402
from measure import table, target  # noqa: E402

MONITORS = {"pmtop -H": [PMTOP, "-H"], "htop": ["htop", "-d", "10"],
            "top -H": ["top", "-H", "-d", "1"]}
SWITCH_EVENTS = "cpu-clock,page-faults,context-switches"
EIGHT_EVENTS = (SWITCH_EVENTS + ",cpu-migrations,minor-faults,major-faults,alignment-faults,"
                "emulation-faults")


def memory(cost):
    return cost["resident_mb"] + cost["bpf_mb"]


@contextlib.contextmanager
def sleepers(threads, waking, period_ms, prefix=()):
    with harness.started(*prefix, harness.workload("sleepers"), threads, waking, period_ms,
                         stdout=subprocess.PIPE) as process:
        assert process.stdout.readline(), f"cannot start {threads} threads"
        yield process.pid


def screen_costs(options, monitors):
    costs = measure.medians(options.rounds, {
        name: partial(measure.refresh_cost, words, options.refreshes, 4 if "--" in words else 2)
        for name, words in monitors.items()})
    table(["Program", "CPU per refresh, ms", "Peak resident, MB", "Settled, MB", "BPF objects, MB"],
          *([f"`{name}`", *cost.values()] for name, cost in costs.items()))
    return costs


def sleeping(options):
    """Mostly sleeping threads"""
    costs = {}
    for threads in 100, 10_000:
        print(f"{threads:,} threads, of which 10 wake every 100 ms:\n")
        with sleepers(threads, 10, 100):
            costs[threads] = screen_costs(options, MONITORS)
    ours, htop = costs[10_000]["pmtop -H"], costs[10_000]["htop"]
    return [target("10,000 sleeping threads: CPU, of htop's", 1,
                   100 * ours["cpu_ms"] / htop["cpu_ms"], "%"),
            target("10,000 sleeping threads: memory, of htop's", 100,
                   100 * memory(ours) / memory(htop), "%"),
            target("From 100 to 10,000 threads: growth in CPU", 2,
                   ours["cpu_ms"] / costs[100]["pmtop -H"]["cpu_ms"], "×")]


def waking(options):
    """10,000 threads that all wake"""
    with sleepers(10_000, 10_000, 900):
        costs = screen_costs(options, MONITORS)
    return beside_htop("10,000 waking threads", 3, costs["pmtop -H"], costs["htop"])


def beside_htop(name, percent, ours, htop):
    return [target(f"{name}: CPU, of htop's", percent, 100 * ours["cpu_ms"] / htop["cpu_ms"], "%"),
            target(f"{name}: memory, of htop's", 100, 100 * memory(ours) / memory(htop), "%")]


def scopes(options):
    """One process with 10,000 mostly sleeping threads, in each scope and without privilege"""
    nobody = harness.unprivileged_prefix()
    with sleepers(10_000, 10, 100, nobody) as pid:
        costs = screen_costs(options, {
            "pmtop -p": [PMTOP, "-p", pid], "htop -p": [*MONITORS["htop"], "-p", pid],
            "pmtop -u": [PMTOP, "-u", "nobody"], "htop -u": [*MONITORS["htop"], "-u", "nobody"],
            "pmtop -G": [PMTOP, "-G", "/"], "htop": MONITORS["htop"],
            "pmtop -b -- COMMAND": [PMTOP, "-b", "-d", 1, "--", harness.workload("sleepers"),
                                    10_000, 10, 100],
            "pmtop, as a user": harness.command(unprivileged=True),
            "htop, as a user": [*nobody, *MONITORS["htop"]]})
    print("The same threads, all waking:\n")
    with sleepers(10_000, 10_000, 900, nobody):
        *ours, htop = screen_costs(options, {
            "pmtop, as a user": harness.command(unprivileged=True),
            "pmtop -H, as a user": harness.command("-H", unprivileged=True),
            "htop, as a user": [*nobody, *MONITORS["htop"]]}).values()
    return [*beside_htop("`-p`", 1, costs["pmtop -p"], costs["htop -p"]),
            *beside_htop("`-u`", 1, costs["pmtop -u"], costs["htop -u"]),
            *beside_htop("`-G`", 1, costs["pmtop -G"], costs["htop"]),
            *beside_htop("A command", 1, costs["pmtop -b -- COMMAND"], costs["htop"]),
            beside_htop("Without privilege", 50, *list(costs.values())[-2:])[0],
            beside_htop("Without privilege, all waking", 50, ours[0], htop)[0],
            beside_htop("The same with `-H`", 50, ours[1], htop)[0]]


def start(options):
    """First screen, with 10,000 threads"""
    with sleepers(10_000, 10, 100):
        times = measure.medians(options.rounds, {
            name: partial(measure.start_times, words) for name, words in MONITORS.items()})
    table(["Program", "First text, ms", "First task figures, ms"],
          *([f"`{name}`", t["screen_ms"], t["numbers_ms"]] for name, t in times.items()))
    return [target("First screen", 100, times["pmtop -H"]["screen_ms"], " ms"),
            target("First numbers", 300, times["pmtop -H"]["numbers_ms"], " ms")]


def csv(options):
    """Eight events per CPU every 10 ms, as CSV"""
    counters = {
        "pmtop --pane cpu": [PMTOP, "--pane", "cpu", "--format", "csv", "-n"],
        "perf stat -a -A": ["perf", "stat", "-a", "-A", "-x,", "--interval-count"]}
    costs = measure.medians(options.rounds, {
        name: partial(measure.cpu_ms_per_interval,
                      lambda count, words=words: [*words, count, "-I", 10, "-e", EIGHT_EVENTS],
                      10, 25 * options.refreshes)
        for name, words in counters.items()})
    table(["Program", "CPU per interval, ms"], *([f"`{k}`", v] for k, v in costs.items()))
    ours, perf = costs.values()
    return [target("CSV every 10 ms: CPU, of perf stat's", 100, 100 * ours / perf, "%")]


def pingpong(options):
    """Slowing of a pipe ping-pong"""
    def cpu_ms(*monitor):
        with contextlib.ExitStack() as stack:
            if monitor:
                process = stack.enter_context(harness.started(
                    *monitor, "-I", 200, stdout=subprocess.PIPE))
                assert process.stdout.readline(), f"failed: {monitor}"
            time.sleep(0.1)  # the kernel is still freeing the last monitor's programs
            return measure.total_cpu_ms(
                "taskset", "-c", max(os.sched_getaffinity(0)), harness.workload("pingpong"), 30_000)

    _, ours, without_waits = measure.slowdowns(20 * options.rounds, {
        "nothing": cpu_ms,
        "`perf stat -a`": partial(cpu_ms, "perf", "stat", "-a", "-x,", "--log-fd", 1, "-e",
                                  SWITCH_EVENTS),
        "`pmtop`": partial(cpu_ms, PMTOP, "-j"),
        "`pmtop`, without waits": partial(cpu_ms, PMTOP, "-j", "-M",
                                          "cpu_pct,switch_rate,fault_rate")}).values()
    return [target("Ping-pong under the default view: slower by", 10, ours, "%"),
            target("Of that, the waiting columns", 3, ours - without_waits, " points")]


def sampling(options):
    """Sampling one busy task's machine at 4,000 Hz"""
    rate = ["-e", "cpu-clock", "-F", 4000, "-d", 1]
    with harness.started(harness.workload("user_loop"), 10**9):
        ours, perf = screen_costs(options, {
            "pmtop --pane function": [PMTOP, "--pane", "function", *rate],
            "perf top": ["perf", "top", "--stdio", *rate]}).values()
    return [target("Sampling: CPU, of perf top's", 100, 100 * ours["cpu_ms"] / perf["cpu_ms"], "%"),
            target("Sampling: memory, of perf top's", 100, 100 * memory(ours) / memory(perf), "%")]


def scripted_cost(cpus, tasks, intervals):
    with tempfile.TemporaryDirectory() as folder:
        machine = simulated.Machine(Path(folder), cpus=range(cpus), btf=1)
        machine.core()
        if tasks:
            machine.tasks(tasks)
        roots, env = machine.start()
        return measure.cpu_ms_per_interval(
            lambda count: [harness.PMTOP_SIM, *roots, "--pane", "task" if tasks else "cpu", "-e",
                           "cycles,instructions,page-faults", "--format", "csv", "-n", count],
            3, 3 + intervals, env)


def scale(options):
    """Growth with CPUs and tasks, on the scripted kernel"""
    series = {"CPUs": {n: partial(scripted_cost, n, 0, 200_000 // n) for n in (64, 256, 1024)},
              "Active tasks": {n: partial(scripted_cost, 64, n, 1_000_000 // n)
                               for n in (1000, 10_000, 100_000)}}
    targets = []
    for name, sizes in series.items():
        costs = measure.medians(options.rounds, sizes)
        each = [1e3 * ms / n for n, ms in costs.items()]
        table([name, "CPU per interval, ms", "For each, µs"],
              *([f"{n:,}", ms, us] for (n, ms), us in zip(costs.items(), each)))
        targets.append(target(f"{name}, {min(sizes):,} to {max(sizes):,}: growth in cost for each",
                              2, each[-1] / each[0], "×"))
    return targets


def guest64(_):
    """An emulated arm64 guest with 64 CPUs"""
    result = guest.run("arm64", "pmtop -j -n 3 -d 0.2 -e cycles,instructions", cpus=64)
    last = result.records()[-1]
    cpus = harness.rows(last, "cpu")
    counted = sum(None not in row["values"].values() for row in cpus)
    table(["CPU rows", "With cycles and instructions", "Task rows", "Interval, asked 0.2 s"],
          [len(cpus), counted, len(harness.rows(last, "task")), last["interval_s"]])
    return [target("64-CPU guest: CPUs without counts", 0, 64 - counted)]


CASES = {case.__name__: case
         for case in (sleeping, waking, scopes, start, csv, pingpong, sampling, programs.command,
                      programs.repeats, servers.switches, servers.servers, programs.stacks,
                      programs.unwinding, programs.recorder, programs.day, scale, guest64)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--refreshes", type=int, default=8,
                        help="measured in each round; the rewind compresses at every eighth")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case {', '.join(unknown)}: use {', '.join(CASES)}")
    if os.geteuid() != 0:
        parser.error("the whole-machine cases need root")

    model = re.search(r"^(?:model name|cpu)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    print(f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, Linux "
          f"{platform.release()}, load {os.getloadavg()[0]:.1f} at the start; medians of "
          f"{options.rounds} rounds.\n")
    targets = []
    for name in options.cases or CASES:
        print(f"### {CASES[name].__doc__}\n", flush=True)
        targets += CASES[name](options)
    print("### Targets\n")
    table(["Case", "Target", "Measured", "Result"], *targets)


if __name__ == "__main__":
    main()
