"""dtlive doctor."""
import re
import subprocess

from support import DTLIVE, run


def findings(text):
    """Each line as (topic, health, what follows, with the fix if it has one)."""
    return re.findall(r"^(\S.{12}) (\S+) +(.*(?:\n +fix: .*)?)", text, re.M)


def health(text):
    return {topic.strip(): state for topic, state, _ in findings(text)}


def test_a_machine_that_works():
    output = run("doctor").stdout
    for topic in ("privileges", "BTF", "sampling", "lockdown", "kallsyms", "cpu-clock",
                  "page-faults", "mem:ADDR", "kernel types"):
        assert health(output)[topic] == "ok", output
    assert re.search(r"^skid .* \d+ samples after a cache miss, \d+ at it", output, re.M)
    assert "limited" in (health(output)["ibs_op"], health(output)["mem-loads"])
    assert all("fix: " in text for _, state, text in findings(output) if state != "ok")


def test_each_object_of_a_process(build, start):
    for flags, expected in (("-O2 -g", "ok"), ("-O2 -s", "limited")):
        program = build("awkward.c", flags=flags)
        found = findings(run("doctor", "-p", start(program).pid).stdout)
        assert [state for _, state, text in found if str(program) in text] == [expected]
        assert any("libc.so" in text for _, _, text in found)


def test_without_privileges():
    result = subprocess.run(["setpriv", "--bounding-set=-all", "--inh-caps=-all", DTLIVE, "doctor"],
                            capture_output=True, text=True)
    assert result.returncode == 1 and "setcap" in result.stdout
    assert health(result.stdout)["privileges"] == health(result.stdout)["sampling"] == "FAILED"


def test_no_such_process():
    assert "no such process" in run("doctor", "-p", 2**22 + 1, status=1).stdout
