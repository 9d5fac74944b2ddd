"""What servers lose while pmtop watches the machine.

The machine's speed drifts by far more than 1% from one second to the next. So the server runs
without a break, and pmtop's own switch hook is attached and detached every few hundredths of a
second. pmtop's CPU time under the same load is added, as a share of all CPUs.
"""

import bisect
import contextlib
import ctypes
import json
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import harness
import measure
import postgres

SPELL_S, SETTLE_S = 0.03, 0.004
WAYS = {"the default view": ["-b"], "the recorder": ["--record", "./", "-d", 5]}
EMPTY = "a hook that does nothing"
RAW_TRACEPOINT = 17


@contextlib.contextmanager
def redis():
    """The server and the client's words. The client package has the server by another name."""
    with tempfile.TemporaryDirectory() as folder:
        program, path = Path(folder, "redis-server"), Path(folder, "socket")
        program.symlink_to(shutil.which("redis-check-rdb"))
        with harness.started(program, "--port", 0, "--unixsocket", path, "--save", "",
                             stdout=subprocess.DEVNULL, cwd=folder) as process:
            harness.wait_until(path.exists)
            yield process, ["redis-benchmark", "-s", path, "-q", "-t", "set,get"]


def take_hooks(libbpf, options):
    """Runs pmtop for 10 s. Returns its programs, which outlive it, and its share of the CPUs."""
    with tempfile.TemporaryDirectory() as folder, harness.started(
            harness.PMTOP, *options, stdout=subprocess.DEVNULL, cwd=folder) as process:
        time.sleep(1.5)
        before_ms = measure.cpu_ms_so_far(process.pid)
        time.sleep(10)
        own_pct = (measure.cpu_ms_so_far(process.pid) - before_ms) / 100 / os.cpu_count()
        held = set(re.findall(r"prog_id:\s*(\d+)", "".join(
            path.read_text() for path in Path(f"/proc/{process.pid}/fdinfo").iterdir())))
        loaded = json.loads(subprocess.check_output(["bpftool", "-j", "prog"]))
        return {program["name"]: libbpf.bpf_prog_get_fd_by_id(program["id"]) for program in loaded
                if str(program["id"]) in held}, own_pct


def load_empty_hook(libbpf):
    set_zero_and_exit = struct.pack("<QQ", 0xb7, 0x95)
    program = libbpf.bpf_prog_load(RAW_TRACEPOINT, b"empty", b"GPL", set_zero_and_exit,
                                   ctypes.c_size_t(2), None)
    assert program > 0
    return program


def take_turns(rounds, mark):
    """Returns pmtop's own shares, and for each round the marks around each way's spell."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    taken = {way: take_hooks(libbpf, options) for way, options in WAYS.items()}
    empty = load_empty_hook(libbpf)
    hooks = {way: (None, fd) for way, (programs, _) in taken.items()
             for name, fd in programs.items() if name.startswith("pmtop_switch")}
    hooks[EMPTY] = b"sched_switch", empty
    # A tracepoint's first hook waits for a grace period and patches the kernel's code, which
    # disturbs the machine. So the unwatched spells get one too, where nothing happens.
    hooks[None] = b"cgroup_rmdir", empty
    attaching_s = dict.fromkeys(hooks, 0)

    def spell(way):
        attaching_s[way] -= time.monotonic()
        link = libbpf.bpf_raw_tracepoint_open(*hooks[way])
        attaching_s[way] += time.monotonic()
        assert link > 0
        time.sleep(SETTLE_S)
        began = mark()
        time.sleep(SPELL_S)
        ended = mark()
        os.close(link)
        return began, ended

    ways = list(hooks)
    spells = [{way: spell(way) for way in random.sample(ways, len(ways))} for _ in range(rounds)]
    assert max(attaching_s.values()) < 2 * min(attaching_s.values()), \
        "the spells do not begin alike: another program has a hook on one of the tracepoints"
    os.close(empty)
    for programs, _ in taken.values():
        for program in programs.values():
            os.close(program)
    return {EMPTY: 0} | {way: own_pct for way, (_, own_pct) in taken.items()}, spells


def report(name, own_pcts, spells, rate):
    print(f"{name}:\n")
    slower = measure.tabulate_slowdowns({
        way: [own_pct + 100 * (1 - rate(*turn[way]) / max(rate(*turn[None]), 1)) for turn in spells]
        for way, own_pct in own_pcts.items()})
    return [measure.target(f"{name} under {way}: slower by", 1, slower[way], "%")
            for way in WAYS]


def redis_targets(rounds):
    with redis() as (_, client), socket.socket(socket.AF_UNIX) as asker, harness.started(
            *client, "-l", stdout=subprocess.DEVNULL):
        def mark():
            asker.sendall(b"INFO stats\r\n")
            answer = asker.recv(1 << 16)
            return time.monotonic(), int(re.search(rb"total_commands_processed:(\d+)", answer)[1])

        asker.connect(str(client[2]))
        turns = take_turns(rounds, mark)
    return report("redis-benchmark", *turns, lambda a, b: (b[1] - a[1]) / (b[0] - a[0]))


def pgbench_targets(rounds):
    with tempfile.TemporaryDirectory() as folder, postgres.server() as pgbench:
        os.chown(folder, harness.NOBODY, -1)
        with harness.started(*pgbench, "-S", "-c", 4, "-T", 3600, "-l", cwd=folder,
                             stdout=subprocess.DEVNULL):
            turns = take_turns(rounds, time.time)
            time.sleep(1)
        log, = Path(folder).iterdir()
        ends = sorted(int(words[4]) + int(words[5]) / 1e6
                      for words in map(str.split, log.open()) if len(words) == 6)
    return report("pgbench -S", *turns,
                  lambda a, b: (bisect.bisect(ends, b) - bisect.bisect(ends, a)) / (b - a))


def switches(options):
    """A pipe ping-pong, with the hook attached and detached"""
    with harness.started("taskset", "-c", max(os.sched_getaffinity(0)),
                         harness.workload("pingpong"), 10**12) as process:
        schedstat = Path(f"/proc/{process.pid}/schedstat")

        def mark():
            cpu_ns, _, arrivals = map(int, schedstat.read_text().split())
            return cpu_ns, arrivals

        _, spells = take_turns(200 * options.rounds, mark)

    def switch_ns(began, ended):
        return (ended[0] - began[0]) / max(ended[1] - began[1], 1)

    slower = measure.tabulate_slowdowns({
        way: [100 * (switch_ns(*turn[way]) / switch_ns(*turn[None]) - 1) for turn in spells]
        for way in [EMPTY, *WAYS]})
    return [measure.target(f"Ping-pong under {way}, in spells: slower by", 10, slower[way], "%")
            for way in WAYS]


def servers(options):
    """redis-benchmark and pgbench"""
    return redis_targets(700 * options.rounds) + pgbench_targets(700 * options.rounds)
