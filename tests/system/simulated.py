"""Machines for pmtop-sim: a script for tests/sim, and the /sys and /proc trees that go with it.

    machine = Machine(tmp_path, cpus=range(1024))
    machine.core()
    machine.tasks(100_000)
    records = machine.records("-n", 3)
"""

import json

import harness

CYCLES, INSTRUCTIONS = 0, 1
KERNEL_TEXT = 0xffffffff81000000
X86_FORMATS = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18",
               "inv": "config:23", "cmask": "config:24-31"}


def cpu_list(cpus):
    return ",".join(map(str, cpus))


class Machine:
    """`processor` is (vendor, family, model). Other settings are those of the `machine` line."""

    def __init__(self, folder, cpus=range(2), packages=1, possible=None,
                 processor=("Scripted", 1, 1), paranoid=2, software_per_ns=1e-6, **settings):
        self.folder, self.cpus, self.lines, self.next_type = folder, list(cpus), [], 10
        self.say("machine", online=cpu_list(cpus), sysfs=folder / "sys", procfs=folder / "proc",
                 paranoid=paranoid, **settings)
        for name in "online", "present":
            self.write(f"sys/devices/system/cpu/{name}", cpu_list(cpus))
        self.write("sys/devices/system/cpu/possible", cpu_list(possible or cpus))
        self.package_leaders = self.cpus[::len(self.cpus) // packages]
        for index, cpu in enumerate(self.cpus):
            topology = f"sys/devices/system/cpu/cpu{cpu}/topology"
            self.write(f"{topology}/physical_package_id", index * packages // len(self.cpus))
            self.write(f"{topology}/thread_siblings_list", cpu)
        self.write("proc/cpuinfo", "vendor_id\t: {}\ncpu family\t: {}\nmodel\t\t: {}\n"
                   "model name\t: Scripted processor\n".format(*processor))
        self.write("proc/sys/kernel/hostname", "scripted")
        self.write("proc/sys/kernel/perf_event_paranoid", paranoid)
        self.pmu("software", type=1, samples=1)
        for clock in 0, 1:
            self.event("software", clock, 1)
        self.say("event", pmu="software", any=1, per_ns=software_per_ns)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(f"{text}\n")

    def say(self, verb, **pairs):
        self.lines.append(" ".join([verb, *(f"{key}={value}" for key, value in pairs.items())]))

    def pmu(self, name, type=None, files=None, **settings):
        """`files` maps paths within its sysfs folder to their text."""
        self.next_type += 1
        self.say("pmu", name=name, type=type or self.next_type, **settings)
        for path, text in {"type": type or self.next_type, **(files or {})}.items():
            self.write(f"sys/bus/event_source/devices/{name}/{path}", text)

    def event(self, pmu, config, per_ns, **settings):
        """The first line that matches an event decides, so special cases come first."""
        self.say("event", pmu=pmu, config=config, per_ns=per_ns, **settings)

    def core(self, name="cpu", type=4, cpus=None, counters=4, held=0, cycles=2, instructions=3,
             others=0.01, files=None, **settings):
        """A core PMU that accepts any event, unless `others` is None. Rates are per nanosecond."""
        files = {**{f"format/{term}": bits for term, bits in X86_FORMATS.items()}, **(files or {})}
        where = {"cpus": cpu_list(cpus)} if cpus else {}
        self.pmu(name, type, {**files, **where}, core=1, counters=2**counters - 1, held=held,
                 **where, **settings)
        self.event(name, CYCLES, cycles, type=0)
        self.event(name, INSTRUCTIONS, instructions, type=0)
        if others is not None:
            self.accept_any(name, others)

    def accept_any(self, pmu, per_ns):
        for settings in {"type": 0}, {"type": 3}, {}:
            self.say("event", pmu=pmu, any=1, per_ns=per_ns, **settings)

    def device(self, name, files, counters=4, cpumask=None):
        """A PMU that counts the same on whichever CPU it is opened."""
        mask = cpu_list(cpumask or self.package_leaders)
        self.pmu(name, files={"cpumask": mask, **files}, device=1, counters=2**counters - 1)

    def task(self, pid, cpu, share=1, speed=1, comm="task"):
        """Call it again with another CPU for a task that moves."""
        self.say("task", pid=pid, cpu=cpu, share=share, speed=speed, comm=comm)

    def functions(self, **pids):
        """Names the one kernel function in which each task is sampled."""
        self.write("proc/kallsyms", "\n".join(f"{KERNEL_TEXT + 256 * pid:x} T {name}"
                                              for name, pid in pids.items()))

    def tasks(self, count):
        """Busy tasks that fill every CPU. Only BPF can see them."""
        self.say("tasks", count=count)
        self.write("proc/loadavg", f"0.00 0.00 0.00 {count}/{count} 1")

    def start(self, log=False):
        """The options and environment that make pmtop-sim run on this machine."""
        self.write("sys/devices/system/cpu/online", cpu_list(self.cpus))
        first = self.lines[0] + (f" log={self.folder / 'opens'}" if log else "")
        self.write("script", "\n".join([first, *self.lines[1:]]))
        return (["--sysfs", self.folder / "sys", "--procfs", self.folder / "proc"],
                {"PMTOP_SIM": self.folder / "script"})

    def run(self, *args, **options):
        roots, env = self.start(log=True)
        return harness.run(*roots, *args, binary=harness.PMTOP_SIM, env=env, **options)

    def records(self, *args):
        return harness.parse_records(self.run("-j", *args).stdout)

    def report(self, *args):
        """The one object of --explain, --list or --doctor."""
        report, = self.records(*args)
        return report

    def opens(self):
        """Each perf_event_open of the last run: pmu, type, config, tid, cpu, leader and fd."""
        return [json.loads(line) for line in (self.folder / "opens").read_text().splitlines()]
