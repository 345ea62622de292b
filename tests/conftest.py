"""Fixtures for the end-to-end tests; and the C unit tests, collected beside them."""
import contextlib
import functools
import os
import re
import select
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("support")
import support  # noqa: E402


@pytest.fixture(autouse=True)
def time_limit():
    """A test that hangs fails, and the rest still run. Guests boot before it starts."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("took more than three minutes"))
    signal.alarm(180)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("chase.c", compiler="gcc", flags="-O2 -g") gives the binary, compiled once.

    The source is in tests/programs, or an absolute path. Copy the binary before changing it.
    """
    @functools.cache
    def compile_program(source, compiler="gcc", flags="-O2 -g"):
        source = support.PROGRAMS / source
        if source.suffix == ".cc":
            compiler = re.sub("clang$", "clang++", re.sub("gcc$", "g++", compiler))
        binary = tmp_path_factory.mktemp("program") / source.stem
        subprocess.run([compiler, source, *flags.split(), "-D_GNU_SOURCE", "-pthread",
                        f"-I{support.PROGRAMS}", "-o", binary], check=True, cwd=binary.parent)
        return binary

    return compile_program


@pytest.fixture
def spawn():
    """spawn(PROGRAM, ARGUMENT..., **settings) is Popen; its process group ends with the test."""
    with contextlib.ExitStack() as stack:
        def kill_group(process):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        def spawn_process(*command, **settings):
            defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen(
                list(map(str, command)), start_new_session=True, **defaults | settings))
            stack.callback(kill_group, process)
            return process

        yield spawn_process


@pytest.fixture
def start(spawn):
    """Like spawn, but returns once the program has printed "ready"."""
    def start_program(*command, **settings):
        process = spawn(*command, **settings)
        assert select.select([process.stdout], [], [], support.TIMEOUT)[0], "not ready in time"
        assert process.stdout.readline().strip() == "ready"
        return process

    return start_program


@pytest.fixture
def chase(build, start):
    """A running process whose time goes to `struct node.next`, at offset 64, in chase()."""
    return start(build("chase.c"))


@pytest.fixture
def background(spawn):
    """background(ARGUMENT...) starts dtlive, with pipes for its output and its notices."""
    return functools.partial(spawn, support.DTLIVE, stderr=subprocess.PIPE)


class UnitProgram(pytest.File):
    """One item for each test that a cmocka source registers. The program runs once for all."""

    def collect(self):
        source = self.path.read_text()
        if re.search(r"\b(pthread_create|stream_open_live)\(", source):
            self.add_marker("threads")
        pattern = r"\bcmocka_unit_test\w*\(\s*(\w+)"
        for name in dict.fromkeys(re.findall(pattern, source)) or ["main"]:
            yield UnitTest.from_parent(self, name=name)

    @functools.cached_property
    def result(self):
        binary = support.BUILD / self.path.relative_to(support.ROOT).with_suffix("")
        return subprocess.run([binary], cwd=support.ROOT, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300,
                              errors="replace", env=os.environ | {"BUILD": str(support.BUILD)})


class UnitTest(pytest.Item):
    def runtest(self):
        result = self.parent.result
        failed = re.findall(r"^\[ +(?:FAILED|ERROR|SKIPPED) +\] (\w+)$", result.stdout, re.M)
        # A crash or a sanitizer's report names no test, and so fails them all.
        if self.name in failed or (result.returncode and not failed):
            pytest.fail(f"status {result.returncode}\n{result.stdout}", pytrace=False)
        if failed and self.name not in re.findall(r"\[ +OK \] (\w+)", result.stdout):
            pytest.fail(f"did not run\n{result.stdout}", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


def pytest_collect_file(parent, file_path):
    if file_path.name.endswith("_test.c"):
        return UnitProgram.from_parent(parent, path=file_path)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A test that does not run proves nothing."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"tests may not skip: {report.longrepr}"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats:
        passed, failed, errors = (len(reporter.stats.get(outcome, []))
                                  for outcome in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")
