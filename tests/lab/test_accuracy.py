import pytest

import accuracy
import harness

TASKS = [("user_loop", "user"), ("kernel_loop", "kernel")]


def check(name, groups, subject, mode):
    run, = accuracy.runs(name)[groups]
    tolerance = 0.001 if groups == 1 else 0.02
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
    check("user-attached", groups, subject, mode)
