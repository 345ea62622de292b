"""-C, and a CPU that is offline."""
import pytest

import support
from guests import Boot

BOOTS = [Boot("two_cpus.sh", arch, cpus=2) for arch in ("x86_64", "arm64")]

pytestmark = [pytest.mark.guest, pytest.mark.matrix,
              pytest.mark.parametrize("guest", BOOTS, indirect=True, ids=str)]


def walker_cpus(guest, step):
    return {sample["cpu"] for sample in support.json_lines(guest.output(step))
            if sample.get("function") == "walk"}


def test_only_the_cpus_that_are_listed(guest):
    assert (walker_cpus(guest, "first"), walker_cpus(guest, "second")) == (set(), {1})


def test_work_that_leaves_an_offline_cpu_is_still_seen(guest):
    assert walker_cpus(guest, "offline") == {0}


def test_a_cpu_that_comes_online_is_mentioned(guest):
    assert "CPU 1 has come online" in guest.notices("online")
