"""Two busy tasks share the arm64 guest's one CPU while groups of counters rotate.

The guest's clock advances one nanosecond for each instruction, so the truth needs no counter. Run
as a program, this prints the tables of doc/accuracy.md.
"""

import dataclasses
import functools

import guest
from guest import harness

USER_INSTRUCTIONS = 600_000_000
USER_LOOP = f"user_loop {USER_INSTRUCTIONS // 10**6}"
KERNEL_LOOP = "kernel_loop 27"
GROUP_COUNTS = (1, 2, 3, 4)
MODES = ("user", "kernel")

PAIR = f'sh -c "{USER_LOOP} & cpu_time {KERNEL_LOOP} >$run.truth & wait"'
FAMILY = f'cpu_time sh -c "{USER_LOOP} & {KERNEL_LOOP} & wait" >$run.truth'
BRIEF = "cpu_time sh -c 'for i in $(seq 300); do user_loop 2; done' >$run.truth"
# Each task waits for its turn, so that -p can attach before it starts.
ATTACH = f"""
    sh -c 'kill -STOP $$; exec {USER_LOOP}' & user=$!
    cpu_time sh -c 'echo $$ >$run.pid; kill -STOP $$; exec {KERNEL_LOOP}' >$run.truth &
    sleep 0.1; kernel=$(cat $run.pid); cut -d" " -f1 /proc/$kernel/schedstat >$run.before
"""
RELEASE = "\nsleep 0.3; kill -CONT $user $kernel; wait"
SCRIPTS = {
    "machine": f"pmtop -j -a -e $events -- {PAIR} >$run",
    "perf-machine": f"perf stat -x, -a -o $run -e duration_time,$events {PAIR}",
    "cpu-pane": f"pmtop -j -a --pane cpu -e $events -- {PAIR} >$run",
    "command": f"pmtop -j -o $run -e $events -- {FAMILY}",
    "perf-command": f"perf stat -x, -o $run -e $events {FAMILY}",
    "user-command": f"pmtop -j -o $run -e $events -- {FAMILY}",
    "brief": f"pmtop -j -a -o $run -e $events -- {BRIEF}",
    "perf-brief": f"perf stat -x, -a -o $run -e $events {BRIEF}",
    "user-attached": ATTACH + "pmtop -j --total -p $user,$kernel -e $events >$run &" + RELEASE,
    "perf-attached": ATTACH + "perf stat -x, -p $kernel -o $run -e $events sleep 3 &" + RELEASE,
}


def events(groups):
    """The PMU has six general counters, so no two of these groups fit together."""
    return ",".join(
        f"{{armv8_pmuv3/event=8,name=user{n}/u,armv8_pmuv3/event=8,name=kernel{n}/k,"
        f"armv8_pmuv3/event=3,name=a{n}/,armv8_pmuv3/event=4,name=b{n}/}}" for n in range(groups))


@dataclasses.dataclass
class Run:
    groups: int
    output: str
    timed_ns: int  # of the kernel task, or of a command with both

    @functools.cached_property
    def total(self):
        record = harness.parse_records(self.output)[-1]
        assert record["kind"] == "total"
        return record

    def row(self, subject):
        """Of "cpu", "all" tasks, or the task with that name."""
        if subject == "all":
            return self.total["panes"]["task"]["total"]
        row, = (harness.rows(self.total, "cpu") if subject == "cpu"
                else harness.rows(self.total, "task", comm=subject))
        return row

    def errors(self, subject, mode):
        """Each group's relative error; None where it gave no number. perf has one row."""
        user = USER_INSTRUCTIONS
        if self.output.startswith("{"):
            values, elapsed_ns = self.row(subject)["values"], self.total["interval_s"] * 1e9
            # The CPU also runs the monitor, which has a row of its own.
            if subject == "cpu" and self.groups == 1 and "task" in self.total["panes"]:
                user += self.row("pmtop")["values"]["user0"]
        else:
            lines = (line.split(",") for line in self.output.splitlines())
            values = {f[2]: float(f[0]) if f[0].isdigit() else None for f in lines if len(f) > 2}
            elapsed_ns = values.get("duration_time")
        if mode == "user":
            truth = user
        elif subject == "kernel_loop":
            truth = self.timed_ns
        else:
            truth = (elapsed_ns if subject == "cpu" else self.timed_ns) - user
        counts = (values[f"{mode}{n}"] for n in range(self.groups))
        return [None if count is None else count / truth - 1 for count in counts]


@functools.cache
def runs(name, repeats=1):
    """The runs of one of SCRIPTS, by their number of groups."""
    # At paranoid 1 a user may count the kernel's part of their own tasks, and not use BPF.
    script = "echo 1 >/proc/sys/kernel/perf_event_paranoid\n"
    start = "su nobody -c 'sh -e /one'" if name.startswith("user") else "sh -e /one"
    for groups in GROUP_COUNTS:
        for repeat in range(repeats):
            script += f"run={groups}.{repeat} events='{events(groups)}' {start}\n"
    result = guest.run("arm64", script, files={"one": SCRIPTS[name]}, workloads=("cpu_time",),
                       perf=name.startswith("perf"))

    def read(groups, run):
        unwatched_ns = int(result.files.get(f"{run}.before", 0))
        return Run(groups, result.text(run), int(result.text(f"{run}.truth")) - unwatched_ns)

    return {groups: [read(groups, f"{groups}.{repeat}") for repeat in range(repeats)]
            for groups in GROUP_COUNTS}


def worst(name, groups, subject, modes=MODES):
    found = [error for run in runs(name, 5)[groups] for mode in modes
             for error in run.errors(subject, mode)]
    return "no number" if None in found else f"{max(found, key=abs):+.2%}".replace("-", "−")


def print_table():
    rows = {
        "`pmtop -a`: the user task": ("machine", "user_loop", ["user"]),
        "`pmtop -a`: the kernel task": ("machine", "kernel_loop", ["kernel"]),
        "`pmtop -a`: the CPU": ("machine", "cpu", MODES),
        "`perf stat -a`": ("perf-machine", "cpu", MODES),
        "`pmtop -- both`": ("command", "all", MODES),
        "`perf stat -- both`": ("perf-command", "all", MODES),
        "`pmtop -a`: 300 tasks of 2 ms": ("brief", "cpu", ["user"]),
        "`perf stat -a`: the same": ("perf-brief", "cpu", ["user"]),
        "Without BPF, `pmtop -p`: the user task": ("user-attached", "user_loop", ["user"]),
        "Without BPF, `pmtop -p`: the kernel task": ("user-attached", "kernel_loop", ["kernel"]),
        "`perf stat -p`: the kernel task": ("perf-attached", "kernel_loop", ["kernel"]),
        "Without BPF, `pmtop -- both`": ("user-command", "all", MODES),
    }
    print("| Groups |", " | ".join(map(str, GROUP_COUNTS)), "|\n" + "|---" * 5 + "|")
    for title, (name, subject, modes) in rows.items():
        cells = (worst(name, groups, subject, modes) for groups in GROUP_COUNTS)
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print_table()
