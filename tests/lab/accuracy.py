"""Two busy tasks share the arm64 guest's one CPU while groups of counters rotate.

Run as a program, it prints the tables of doc/accuracy.md.
"""

import functools

import guest
from guest import harness

USER_INSTRUCTIONS = 600_000_000
TASKS = {"user_loop": USER_INSTRUCTIONS // 10**6, "kernel_loop": 27}
PAIR = "sh -c '" + "".join(f"{name} {size} & " for name, size in TASKS.items()) + "wait'"
GROUP_COUNTS = (1, 2, 3, 4)

# Each task waits for its turn, so that -p can attach before it starts.
ATTACHED = """
sh -c 'kill -STOP $$; exec user_loop {user_loop}' & user=$!
sh -c 'kill -STOP $$; exec kernel_loop {kernel_loop}' & kernel=$!
sleep 0.1
""".format(**TASKS)


def events(groups):
    """The PMU has six general counters, so no two of these groups fit together."""
    return ",".join(
        f"{{armv8_pmuv3/event=8,name=user{n}/u,armv8_pmuv3/event=8,name=kernel{n}/k,"
        f"armv8_pmuv3/event=3,name=a{n}/,armv8_pmuv3/event=4,name=b{n}/}}" for n in range(groups))


def perf_counts(text):
    fields = (line.split(",") for line in text.splitlines())
    return {f[2]: float(f[0]) if f[0].isdigit() else None for f in fields if len(f) > 2}


@functools.cache
def whole_machine():
    """Also `truth`: the kernel task's instructions, from a counter of its own that never rotates."""
    script = f"""
        user_loop {TASKS['user_loop']} &
        perf stat -x, -o truth -e '{events(1)}' kernel_loop {TASKS['kernel_loop']}
        wait
    """
    for groups in GROUP_COUNTS:
        script += f"""
            pmtop -j -a -e '{events(groups)}' -- {PAIR} >pmtop{groups}
            perf stat -x, -a -o perf{groups} -e '{events(groups)}' {PAIR}
        """
    return guest.run("arm64", script, perf=True)


@functools.cache
def descriptors():
    """At paranoid 1 a user may count the kernel's part of their own tasks, and not use BPF."""
    script, files = "echo 1 >/proc/sys/kernel/perf_event_paranoid\n", {}
    for groups in GROUP_COUNTS:
        files[f"pmtop{groups}.sh"] = ATTACHED + f"""
            pmtop -j --total -n 3 -p $user,$kernel -e '{events(groups)}' >pmtop{groups} &
            sleep 0.3; kill -CONT $user $kernel; wait
        """
        files[f"perf{groups}.sh"] = ATTACHED + f"""
            perf stat -x, -p $user -o user{groups} -e '{events(groups)}' sleep 3 &
            perf stat -x, -p $kernel -o kernel{groups} -e '{events(groups)}' sleep 3 &
            sleep 0.3; kill -CONT $user $kernel; wait
        """
        script += f"su nobody -c 'sh -e /pmtop{groups}.sh; sh -e /perf{groups}.sh'\n"
    return guest.run("arm64", script, files=files, perf=True)


def truth(mode):
    if mode == "user":
        return USER_INSTRUCTIONS
    return perf_counts(whole_machine().text("truth"))["kernel0"]


def row_of(result, groups, subject):
    """From the total record: the row of "cpu", or of the task with that name."""
    total = result.records(f"pmtop{groups}")[-1]
    assert total["kind"] == "total"
    row, = harness.rows(total, *(["cpu"] if subject == "cpu" else ["task"]),
                        **({} if subject == "cpu" else {"comm": subject}))
    return row


def errors(values, groups, mode):
    """Each group's relative error; None where it gave no number."""
    counts = [values[f"{mode}{n}"] for n in range(groups)]
    return [None if count is None else count / truth(mode) - 1 for count in counts]


def worst(values, groups, *modes):
    found = [error for mode in modes for error in errors(values, groups, mode)]
    return "no number" if None in found else f"{max(found, key=abs):+.2%}".replace("-", "−")


def print_tables():
    print(f"Kernel task: {truth('kernel'):,.0f} instructions.\n")
    print("| Groups | User task | Kernel task | CPU, user | CPU, kernel | `perf stat -a`, user "
          "| `perf stat -a`, kernel |\n" + "|---" * 7 + "|")
    for groups in GROUP_COUNTS:
        result = whole_machine()
        cpu, perf = row_of(result, groups, "cpu"), perf_counts(result.text(f"perf{groups}"))
        cells = [worst(row_of(result, groups, f"{mode}_loop")["values"], groups, mode)
                 for mode in ("user", "kernel")]
        cells += [worst(values, groups, mode) for values in (cpu["values"], perf)
                  for mode in ("user", "kernel")]
        print(f"| {groups} | {' | '.join(cells)} |")
    print("\n| Groups | User task | Kernel task | `perf stat -p`, user task "
          "| `perf stat -p`, kernel task |\n" + "|---" * 5 + "|")
    for groups in GROUP_COUNTS:
        result = descriptors()
        cells = [worst(row_of(result, groups, f"{mode}_loop")["values"], groups, mode)
                 for mode in ("user", "kernel")]
        cells += [worst(perf_counts(result.text(f"{mode}{groups}")), groups, mode)
                  for mode in ("user", "kernel")]
        print(f"| {groups} | {' | '.join(cells)} |")


if __name__ == "__main__":
    print_tables()
