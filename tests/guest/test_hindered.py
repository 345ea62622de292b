"""Few descriptors, version 1 cgroups, reused PIDs, paranoia, throttling, and lockdown."""
import re

import pytest

from guests import Boot, count, sites

BOOTS = [Boot("hindered.sh", "x86_64", series) for series in ("5.10", "6.12")]

pytestmark = [pytest.mark.guest, pytest.mark.matrix,
              pytest.mark.parametrize("guest", BOOTS, indirect=True, ids=str)]


@pytest.mark.parametrize("step", ["few_descriptors", "legacy_cgroup"])
def test_only_the_target_is_counted(guest, step):
    assert {site["comm"] for site in sites(guest.dump(step))} == {"walker"}
    assert ("every CPU" in guest.notices(step)) == (step == "few_descriptors")


@pytest.mark.parametrize("role", ["walker", "brief"])
def test_a_reused_pid_is_another_process(guest, role):
    assert count(guest.dump("reused"), pid=10000, comm=role, type=f"struct {role}_node") > 20


def test_paranoia_above_2_is_named_and_the_advice_works(guest):
    guest.output("paranoid_3", status=1)
    assert "perf_event_paranoid is 3" in guest.notices("paranoid_3")
    assert "sysctl kernel.perf_event_paranoid=2" in guest.notices("paranoid_3")
    guest.output("paranoid_2")


def test_a_rate_above_the_kernels_limit(guest):
    guest.output("too_fast", status=1)
    assert "perf_event_max_sample_rate" in guest.notices("too_fast")


def test_throttled_samples_are_estimated(guest):
    counts = guest.dump("throttled")["samples"]
    assert counts["lost"] > counts["total"]
    assert 0.6 < (counts["total"] + counts["lost"]) / 2000 < 1.2


def test_doctor_names_lockdown_and_draws_no_conclusion_from_an_emulator(guest):
    output = guest.output("doctor")
    assert re.search(r"^lockdown +limited .*confidentiality.*\n +fix: ", output, re.M)
    assert re.search(r"^sampling +ok", output, re.M)
    assert re.search(r"^skid +limited .*inconclusive", output, re.M)
