"""What a replay must give, from what the live run printed."""

import pytest


def as_replayed(records):
    assert records and {record["source"] for record in records} == {"live"}
    return [{**record, "source": "replay"} for record in records]


def within(old, new):
    """Later versions may add keys."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items()
                   if key != "reason")
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    # Another architecture may fuse a multiplication and an addition.
    return old == (pytest.approx(new, rel=1e-12) if isinstance(old, float) else new)
