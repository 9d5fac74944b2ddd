"""The cgroup pane and -G, on cgroups that the tests make and remove."""

import os
import shlex
from pathlib import Path

import harness
import pytest
from harness import rows, run
from test_tasks import source  # noqa: F401
from watching import Crew, Watch, add_up, total


@pytest.fixture
def tree(cleanup):
    """tree(name) makes a cgroup; it returns the path and a wrapper that runs a command in it."""
    mount = next((folder for folder in map(Path, ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"])
                  if (folder / "cgroup.controllers").exists()), None)
    if not mount or not os.access(mount, os.W_OK):
        pytest.skip("needs a writable v2 cgroup tree")

    def remove(folder):
        harness.wait_until(lambda: not (folder / "cgroup.procs").read_text())
        folder.rmdir()

    def make(name):
        path = f"/pmtop-test-{os.getpid()}{name}"
        folder = Path(f"{mount}{path}")
        folder.mkdir()
        cleanup.callback(remove, folder)
        return path, ["sh", "-c", 'echo $$ >"$0/cgroup.procs"; exec "$@"', folder]

    return make


def test_each_cgroup_has_its_tasks_counts(spawn, tree, source):  # noqa: F811
    (first, in_first), (second, in_second) = tree("a"), tree('b, "odd"')
    crews = [Crew(spawn, in_first), Crew(spawn, in_first), Crew(spawn, in_second)]
    watch = Watch(spawn, "--pane", "cgroup,task", "-e", "page-faults", prefix=source[1])
    for crew in crews:
        crew.do("hire 1", "touch 4000")
    watch.catch_up()
    last = watch.finish()
    assert 8000 <= add_up(rows(last, "cgroup", cgroup=first), "page-faults") < 8200
    assert 4000 <= add_up(rows(last, "cgroup", cgroup=second), "page-faults") < 4100
    assert total(last, "page-faults", "cgroup") == total(last, "page-faults", "task")


def test_g_takes_a_cgroup_and_what_lies_below_it(spawn, tree, source):  # noqa: F811
    (path, in_top), (_, in_child), (_, in_namesake) = tree("a"), tree("a/child"), tree("ab")
    crews = [Crew(spawn, prefix) for prefix in (in_top, in_child, in_namesake)]
    watch = Watch(spawn, "-G", path, "-e", "page-faults", prefix=source[1])
    for crew in crews:
        crew.do("hire 1", "touch 4000")
    watch.catch_up()
    last = watch.finish()
    assert {row["pid"] for row in rows(last, "task")} == {crews[0].pid, crews[1].pid}
    assert 8000 <= total(last, "page-faults") < 8200


def test_a_process_that_is_gone_by_the_intervals_end_still_counts_for_its_cgroup(tree):
    harness.need_bpf()
    path, inside = tree("a")
    last = harness.records("-a", "--view", "containers", "-e", "page-faults", "--", *inside,
                           "sh", "-c", f"{harness.workload('touch_pages')} 9000; :")[-1]
    assert 9000 <= add_up(rows(last, "cgroup", cgroup=path), "page-faults") < 9400


@pytest.mark.parametrize("name", ["/no-such-cgroup", "../../..", "cgroup.procs"])
def test_an_unknown_cgroup_is_refused(name):
    assert f"there is no cgroup '{name}'" in run("-G", name, status=2).stderr


def test_g_keeps_a_cgroup_that_is_made_and_removed_within_an_interval(tree):
    harness.need_bpf()
    path, (*enter, folder) = tree("a")
    job = folder / "job"
    script = (f"mkdir {job}; {shlex.join([*enter, str(job)])} {harness.workload('touch_pages')} "
              f"9000; until rmdir {job}; do :; done")
    last = harness.records("-a", "-G", path, "-d", 60, "-e", "page-faults", "--", "sh", "-c",
                           script)[-1]
    assert 9000 <= total(last, "page-faults") < 9400
