import pytest

import accuracy
import harness

SUBJECTS = [("user_loop", "user"), ("kernel_loop", "kernel"), ("cpu", "user"), ("cpu", "kernel")]


def check(row, groups, mode, tolerance):
    assert accuracy.errors(row["values"], groups, mode) == pytest.approx([0] * groups,
                                                                         abs=tolerance)
    states = {harness.state(row, f"{mode}{n}") for n in range(groups)}
    assert states <= ({"exact"} if groups == 1 else {"scaled", "estimated"})


@pytest.mark.parametrize("subject, mode", SUBJECTS)
@pytest.mark.parametrize("groups", accuracy.GROUP_COUNTS)
def test_every_group_sees_both_tasks_and_the_cpu(groups, subject, mode):
    row = accuracy.row_of(accuracy.whole_machine(), groups, subject)
    check(row, groups, mode, 0.001 if groups == 1 else 0.02)


@pytest.mark.parametrize("subject, mode", SUBJECTS[:2])
@pytest.mark.parametrize("groups", accuracy.GROUP_COUNTS)
def test_descriptors_do_as_well_for_single_tasks(groups, subject, mode):
    row = accuracy.row_of(accuracy.descriptors(), groups, subject)
    check(row, groups, mode, 0.001 if groups == 1 else 0.02)
