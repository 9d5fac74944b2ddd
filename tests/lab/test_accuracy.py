import statistics

import pytest

import accuracy
import guest
import harness

TASKS = [("user_loop", "user"), ("kernel_loop", "kernel")]


def check(name, groups, subject, mode, exact_tolerance=0.001):
    run, = accuracy.runs(name)[groups]
    tolerance = exact_tolerance if groups == 1 else 0.02
    assert run.errors(subject, mode) == pytest.approx([0] * groups, abs=tolerance)
    states = {harness.state(run.row(subject), f"{mode}{n}") for n in range(groups)}
    assert states <= ({"exact"} if groups == 1 else {"scaled", "estimated"})


@pytest.mark.parametrize("subject, mode", [*TASKS, ("cpu", "user"), ("cpu", "kernel")])
@pytest.mark.parametrize("groups", accuracy.GROUP_COUNTS)
def test_every_group_sees_both_tasks_and_the_cpu(groups, subject, mode):
    check("machine", groups, subject, mode)


@pytest.mark.parametrize("mode", accuracy.MODES)
@pytest.mark.parametrize("groups", accuracy.GROUP_COUNTS[1:])
def test_a_command_is_the_sum_of_its_scaled_tasks(groups, mode):
    check("command", groups, "all", mode)


@pytest.mark.parametrize("subject, mode", TASKS)
@pytest.mark.parametrize("groups", accuracy.GROUP_COUNTS)
def test_descriptors_do_as_well_for_single_tasks(groups, subject, mode):
    # A task's own counters are off for part of each switch, for perf stat as well.
    check("user-attached", groups, subject, mode, 0.003 if mode == "kernel" else 0.001)


@pytest.mark.parametrize("mode", accuracy.MODES)
@pytest.mark.parametrize("groups", accuracy.GROUP_COUNTS)
def test_the_cpu_pane_alone_is_as_right(groups, mode):
    check("cpu-pane", groups, "cpu", mode)


@pytest.mark.parametrize("groups", accuracy.GROUP_COUNTS[1:])
def test_brief_tasks_are_scaled_together(groups):
    """Scaled one by one they read up to 23% low; what is left is the chance of who is seen."""
    alone, rotating = (statistics.mean(accuracy.runs("brief")[n][0].errors("cpu", "user"))
                       for n in (1, groups))
    assert 0 < alone < 0.02  # starting a process takes instructions too
    assert rotating == pytest.approx(alone, abs=0.02)


@pytest.mark.parametrize("groups", [2, 3])
def test_a_plain_users_command_is_within_five_percent(groups):
    """With four groups a run of 1.2 s has too few spells for that to hold every time."""
    run, = accuracy.runs("user-command")[groups]
    for mode in accuracy.MODES:
        assert run.errors("all", mode) == pytest.approx([0] * groups, abs=0.05)


def test_a_command_scaled_as_one_is_estimated():
    result = guest.run("arm64", f"""
        echo 1 >/proc/sys/kernel/perf_event_paranoid
        export events='{accuracy.events(2)}'
        su nobody -c 'pmtop -j -e $events -- user_loop 100 >single
                      pmtop -j -e $events -- sh -c "user_loop 100 & user_loop 100; wait" >pair'
    """)
    for name, expected in ("single", "scaled"), ("pair", "estimated"):
        row, = harness.rows(result.records(name)[-1], "task")
        assert harness.state(row, "user0") == expected
