"""Saved /sys and /proc trees with GPUs in them, and a pmtop that watches them.

A PMU in such a tree has the software PMU's type, so the real kernel serves its events: CLOCK counts
nanoseconds, and ZERO nothing. A .scale file turns that into any known rate.
"""

import contextlib
import ctypes
import json
import os
import struct
import subprocess
import tempfile
from pathlib import Path

import harness

CLOCK, ZERO = "0x0", "0x9"
PMUS = "bus/event_source/devices"
PANES = "gpu,engine,gpu_task"


def write(folder, files):
    """Each file appears whole, as pmtop may be reading."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(".draft")
        draft.write_text(f"{text}\n")
        draft.rename(path)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


class Machine:
    def __init__(self, stack):
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmtop-gpu-")))
        root.chmod(0o755)
        self.root, self.sys, self.proc = root, root / "sys", root / "proc"
        self._stack = stack
        self.set_cpus(1)
        self.proc.mkdir()
        # The host's own NVIDIA GPUs must not show.
        link(root / "lib/libnvidia-ml.so.1", harness.workload("libnvidia-ml.so"))
        self.env = {"LD_LIBRARY_PATH": root / "lib", "TEST_NVML": root / "nvml"}
        self.tell_nvml("no-driver")

    def set_cpus(self, count):
        write(self.sys / "devices/system/cpu",
              dict.fromkeys(["online", "present", "possible"], f"0-{count - 1}"))

    def tell_nvml(self, words):
        write(self.root, {"nvml": words})

    def card(self, number, driver, address, files=None, renders=True):
        """Returns the bus device's folder."""
        device = self.sys / "devices/pci0000:00" / address
        link(device / "driver", f"../../../bus/pci/drivers/{driver}")
        for node in [f"card{number}", *[f"renderD{128 + number}"] * renders]:
            link(device / "drm" / node / "device", f"../../../{address}")
            link(self.sys / "class/drm" / node, f"../../devices/pci0000:00/{address}/drm/{node}")
        write(device, files or {})
        return device

    def pmu(self, name, events, files=None):
        write(self.sys / PMUS / name, {"type": 1, "cpumask": 0, **(files or {}),
                                       **{f"events/{k}": v for k, v in events.items()}})
        return self.sys / PMUS / name

    def i915(self, name="i915", **shares):
        """i915(rcs0_busy=0.5) has an rcs0-busy that counts half of the time."""
        events = {}
        for event, share in shares.items():
            event = event.replace("_", "-")
            events[event] = f"config={CLOCK if share else ZERO}"
            events[f"{event}.unit"] = "M" if "frequency" in event else "ns"
            if share not in (0, 1):
                events[f"{event}.scale"] = share
        return self.pmu(name, events, {"format/i915_eventid": "config:0-20"})

    def xe(self, events, name="xe_0000_00_02.0", **formats):
        formats = {"event": "config:0-11", "engine_instance": "config:12-19",
                   "engine_class": "config:20-27", "gt": "config:60-63", **formats}
        return self.pmu(name, events, {f"format/{k}": v for k, v in formats.items()})

    def process(self, pid, comm="app", uid=1000, born=100, cgroup="/"):
        write(self.proc / str(pid), {
            "stat": f"{pid} ({comm}) S 1 " + "0 " * 17 + f"{born} 0 0",
            "status": f"Name:\tx\nTgid:\t{pid}\nUid:\t{uid}\t{uid}\t{uid}\t{uid}",
            "comm": comm, "cgroup": f"0::{cgroup}", f"task/{pid}/comm": comm})

    def descriptor(self, pid, fd, text, node="/dev/dri/renderD128"):
        if not (self.proc / str(pid)).exists():
            self.process(pid)
        write(self.proc / str(pid), {f"fdinfo/{fd}": text})
        if not (path := self.proc / f"{pid}/fd/{fd}").is_symlink():
            link(path, node)

    def client(self, pid, fd, client_id, keys, driver="i915", pdev="0000:00:02.0", **options):
        """`keys` lack their "drm-". Calling it again changes them."""
        keys = {"driver": driver, "pdev": pdev, "client-id": client_id, **keys}
        self.descriptor(pid, fd, "pos:\t0\n" + "\n".join(
            f"drm-{key}:\t{value}" for key, value in keys.items() if value is not None), **options)

    def arguments(self, *args, view="gpu", panes=PANES):
        return ["--sysfs", self.sys, "--procfs", self.proc, "-d", "0.05", "--view", view,
                *(["--pane", panes] if panes else []), *args]

    def once(self, *args, view="gpu", panes=PANES, **options):
        return harness.records(*self.arguments("-n1", *args, view=view, panes=panes),
                               env=self.env, **options)[0]

    def text(self, *args, **choices):
        done = harness.run(*self.arguments("-b", "-n1", *args, **choices), env=self.env)
        return done.stdout + done.stderr

    def watch(self, *args, unprivileged=False, **choices):
        words = harness.command("-j", *self.arguments(*args, **choices), unprivileged=unprivileged)
        return Watch(self._stack.enter_context(
            harness.started(*words, env=self.env, stdout=subprocess.PIPE)))


class Watch:
    """A running pmtop. It has taken its first readings by the time that this is made."""

    def __init__(self, process):
        self.process, self.seen = process, []
        self.next()

    def next(self):
        line = self.process.stdout.readline()
        assert line, "pmtop ended"
        self.seen.append(json.loads(line))
        return self.seen[-1]

    def until(self, condition):
        return harness.wait_until(lambda: condition(self.next()) and self.seen[-1],
                                  lambda: f"a change after {self.seen[-1]}")

    def perf_descriptors(self):
        targets = []
        for path in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                targets.append(os.readlink(path))
        return targets.count("anon_inode:[perf_event]")


def row(record, pane, **keys):
    found, = harness.rows(record, pane, **keys)
    return found


def column(record, pane, key, metric):
    """As in {"rcs0": 100.0} for column(record, "engine", "engine", "engine_busy_pct")."""
    rows = harness.rows(record, pane)
    assert len({r[key] for r in rows}) == len(rows)
    return {r[key]: r["values"][metric] for r in rows}


def reason(found, metric):
    return found["quality"][metric]["reason"]


@contextlib.contextmanager
def opens_in(*folders):
    """Yields a function that lists the files opened in these folders since it was last called."""
    libc, in_open = ctypes.CDLL(None), 0x20
    fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    assert all(libc.inotify_add_watch(fd, bytes(folder), in_open) >= 0 for folder in folders)

    def opened(folders=False):
        names, data = [], b""
        with contextlib.suppress(BlockingIOError):
            data = os.read(fd, 1 << 20)
        while data:
            _, mask, _, length = struct.unpack_from("iIII", data)
            if folders or mask == in_open:
                names.append(data[16:16 + length].rstrip(b"\0").decode())
            data = data[16 + length:]
        return names

    try:
        yield opened
    finally:
        os.close(fd)
