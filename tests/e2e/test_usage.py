"""Help, wrong usage, and machines or targets that cannot be sampled."""
import os
import re
import shlex
import subprocess

import pytest

from support import DTLIVE, ROOT, run

COMMANDS = ([], ["report"], ["diff"], ["explain"], ["doctor"])


def assert_one_error(result, *words):
    """A line for the cause, at most one for the fix, and no data."""
    assert re.fullmatch(r"dtlive: .+\n(  .+\n)?", result.stderr), result.stderr
    assert all(word in result.stderr for word in words), result.stderr
    assert not result.stdout


def test_no_arguments_give_short_usage():
    result = run(status=2)
    assert result.stderr.startswith("Usage: dtlive TARGET")
    assert len(result.stderr.splitlines()) < 12 and not result.stdout


def test_help_is_also_a_word():
    assert run("help").stdout == run("--help").stdout
    assert run("help", "diff").stdout == run("diff", "--help").stdout


def test_version():
    assert re.fullmatch(r"dtlive \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS, ids=str)
def test_help_has_examples_and_the_manual_has_every_option(command):
    text = run(*command, "--help").stdout
    assert "Examples:\n  dtlive " + " ".join(command) in text
    assert max(map(len, text.splitlines())) <= 80
    manual = (ROOT / "docs" / "usage.md").read_text()
    assert [name for name in re.findall(r"^  .{4}(--[\w-]+)", text, re.M)
            if name not in manual] == []


@pytest.mark.parametrize("line, word", [
    ("--bogus", "--bogus"),
    ("-uZ", "'-Z'"),
    ("-p", "-p needs a value"),
    ("-p PID -o ''", "-o needs a value"),
    ("-p PID --sharing=yes", "takes no value"),
    ("-u", "no target"),
    ("-u --", "no command"),
    ("4242", "-p PID"),
    ("-p 0", "process IDs"),
    ("-p PID,,2", "process IDs"),
    ("-p 99999999999", "process IDs"),
    ("-p PID -- true", "more than one target"),
    ("-p PID -u -k", "exclude"),
    ("-p PID -F 99 -c 5", "exclude"),
    ("-p PID -F 0", "-F"),
    ("-p PID -c -1", "-c"),
    ("-p PID -d 0", "-d"),
    ("-p PID -d 5x", "500ms"),
    ("-p PID -i 1us", "10ms"),
    ("-p PID -e nonsense", "nonsense"),
    ("-p PID -e mem:zzz", "mem:"),
    ("-p PID -e cycles -e cpu-clock", "twice"),
    ("-p PID -C 3-1", "3-1"),
    ("-p PID --format xml", "json, samples, prometheus"),
    ("-p PID --by colour", "inner-type"),
    ("-p PID --skid 3", "previous"),
    ("-p PID --top 0", "all"),
    ("-p PID --max-memory 12", "1M"),
    ("-p PID --keep 3 -o plain.json", "strftime"),
    ("-p PID --record-limit 10M", "--record"),
    ("-p PID --record - --format json", "standard output"),
    ("-p PID --record same -o same", "overwrite"),
    ("-p PID --type node --format json", "--type"),
    ("-p PID --from 3", "--from does not apply"),
    ("report", "usage: dtlive report FILE"),
    ("report a -d 1", "-d does not apply to report"),
    ("report a --from 5 --to 2", "before"),
    ("report a --from 2026-01-02T03:12:00", "zone"),
    ("diff a", "OLD NEW"),
    ("diff a b c", "'c'"),
    ("diff - -", "once"),
    ("explain a --format html", "text or json"),
    ("doctor -p 1,2", "one process"),
])
def test_wrong_usage(line, word, tmp_path):
    arguments = shlex.split(re.sub(r"(?<=-p )PID", str(os.getpid()), line))
    assert_one_error(run(*arguments, status=2, cwd=tmp_path), word)
    assert not list(tmp_path.iterdir())


def test_no_such_process():
    assert_one_error(run("-p", 2**22 + 1, "-d", 1, status=1), "4194305")


def test_no_privilege(chase):
    result = subprocess.run(
        ["setpriv", "--bounding-set=-all", "--inh-caps=-all", DTLIVE, "-p", str(chase.pid), "-d1"],
        capture_output=True, text=True)
    assert result.returncode == 1
    assert_one_error(result, "root", "setcap")


def test_kernel_without_btf(chase):
    hide = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    result = subprocess.run(
        ["unshare", "--mount", "sh", "-c", hide, "sh", DTLIVE, "-p", str(chase.pid), "-d1"],
        capture_output=True, text=True)
    assert result.returncode == 1
    assert_one_error(result, "BTF")


def test_event_that_the_machine_lacks(chase):
    # No processor has both Intel's event and AMD's.
    amd = os.path.exists("/sys/bus/event_source/devices/ibs_op")
    event = "mem-loads" if amd else "ibs_op"
    assert_one_error(run("-p", chase.pid, "-e", event, "-d1", status=1), event, "cpu-clock")


@pytest.mark.parametrize("option, path, cause", [
    ("-o", "missing/out.json", "No such file"),
    ("-o", "missing/%H/out.json", "No such file"),
    ("-o", ".", "Is a directory"),
    ("-o", "/dev/fd/77", "Bad file descriptor"),
    ("--record", "missing/out.rec", "No such file"),
    ("--debug-dir", "missing", "No such file"),
    ("--vmlinux", "missing", "No such file"),
])
def test_unusable_path_is_refused_before_the_command_runs(option, path, cause, tmp_path):
    assert_one_error(run(option, path, "--", "touch", "ran", status=125, cwd=tmp_path), cause)
    assert not list(tmp_path.iterdir())


def test_failed_start_leaves_the_output_alone(tmp_path):
    (tmp_path / "out").write_text("yesterday's")
    run("-p", 2**22 + 1, "-o", tmp_path / "out", status=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday's"]


def test_report_does_not_overwrite_its_input(tmp_path):
    (tmp_path / "a").write_text("precious")
    assert_one_error(run("report", "a", "-o", "./a", status=2, cwd=tmp_path), "overwrite")
    assert (tmp_path / "a").read_text() == "precious"


@pytest.mark.parametrize("path, cause", [("missing", "No such file"), (".", "Is a directory")])
def test_unreadable_input(path, cause, tmp_path):
    assert_one_error(run("report", path, status=1, cwd=tmp_path), cause)


def test_another_users_recording_names_the_fix(tmp_path):
    (tmp_path / "theirs").touch(0o600)
    os.chown(tmp_path / "theirs", 65534, 65534)
    result = subprocess.run(["setpriv", "--bounding-set=-all", "--inh-caps=-all", DTLIVE, "report",
                             tmp_path / "theirs"], capture_output=True, text=True)
    assert_one_error(result, "Permission denied", "chown")
