"""One boot of an emulated machine that has BusyBox, the files that it is given, and no network."""
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional, Sequence

from .archive import busybox
from .host import Architecture, GuestError, program, run
from .kernel import Kernel

RESULTS_LIMIT = 512 << 20

# With no instruction counting, interrupts come only between translated blocks, and every sample
# lands on the first instruction of one. With it, x86 hangs on more than one CPU.
COUNT_INSTRUCTIONS = ("-icount", "shift=3,sleep=off")

# The guest's clock leaps while it waits for the disk, so the driver must not be impatient.
COMMAND_LINE = "quiet panic=-1 nvme_core.io_timeout=1000000 nvme_core.admin_timeout=1000000"


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True,
                        copy_function=lambda file, target: copy(Path(file), Path(target)))
    elif source.is_file():  # a sysroot has devices too, and reading one never ends
        shutil.copy(source, destination)


def link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)


@dataclass
class Guest:
    architecture: Architecture
    series: str = "6.1"
    files: dict[str, Path] = field(default_factory=dict)  # by their path in the guest
    modules: Sequence[str] = ()  # loaded before the script runs
    debug: bool = False  # /usr/lib/debug has the DWARF of vmlinux and of the modules
    cpus: int = 1
    megabytes: int = 1024
    command_line: str = ""
    sysroot: Optional[Path] = None  # where a foreign program's libraries are

    def run(self, script: str, results: Path, timeout: float = 600) -> int:
        """Returns the script's status. `results` gets its working directory, and `console`."""
        kernel = Kernel(self.series, self.architecture, self.debug)
        results.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="dtlive-guest-") as name:
            work = Path(name)
            self._make_initrd(work, kernel, script)
            self._make_disk(work, kernel)
            self._boot(work, kernel, results.resolve() / "console", timeout)
            run("debugfs", "-R", "rdump /results .", "disk.img", cwd=work)
            if not (work / "results/status").exists():
                raise self._failure("stopped before its script ended", results / "console")
            copy(work / "results", results)
        return int((results / "status").read_text())

    def _add_libraries(self, root: Path, file: Path) -> None:
        """Gives a dynamically linked program what it needs to start."""
        with open(file, "rb") as content:
            if content.read(4) != b"\x7fELF":
                return
        triplet = self.architecture.triplet
        base = self.sysroot or Path("/")
        places = [base / "lib" / triplet, base / "usr/lib" / triplet, Path("/usr", triplet, "lib")]
        headers = run("readelf", "--wide", "--segments", "--dynamic", file)
        for name in re.findall(r"(?:Shared library: \[|interpreter: )(.+)\]", headers):
            destination = root / Path("/lib", triplet, name).relative_to("/")
            candidates = (place / destination.name for place in places)
            library = next((path for path in candidates if path.exists()), None)
            if library and not destination.exists():
                copy(library, destination)
                self._add_libraries(root, library)

    def _make_initrd(self, work: Path, kernel: Kernel, script: str) -> None:
        root = work / "root"
        files = {"/bin/busybox": busybox(self.architecture),
                 "/init": Path(__file__).with_name("init.sh"), **self.files}
        for name, source in files.items():
            copy(source, root / name.lstrip("/"))
            if source.is_file():
                self._add_libraries(root, source)
        (root / "init").chmod(0o755)
        (root / "script").write_text(script)
        (root / "modules").mkdir()
        for index, (name, content) in enumerate(kernel.modules(self.modules).items()):
            (root / f"modules/{index:02}-{name}.ko").write_bytes(content)
        names = "".join(f"{path.relative_to(root)}\0" for path in sorted(root.rglob("*")))
        run("cpio", "--create", "--null", "--format=newc", "--owner=0:0", "-O", work / "initrd",
            cwd=root, stdin=names)

    def _make_disk(self, work: Path, kernel: Kernel) -> None:
        """The disk brings what is too large for memory, and takes the results away."""
        content = work / "disk"
        content.mkdir()
        if self.debug:
            shutil.copytree(kernel.debug_files(self.modules), content / "debug", symlinks=True,
                            copy_function=link_or_copy)
        size = RESULTS_LIMIT + sum(path.lstat().st_size for path in content.rglob("*"))
        run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", content, work / "disk.img",
            f"{size >> 10}k")

    def _boot(self, work: Path, kernel: Kernel, console: Path, timeout: float) -> None:
        architecture = self.architecture
        command = [
            program(f"qemu-system-{architecture.machine}"), *architecture.board, "-accel", "tcg",
            *(COUNT_INSTRUCTIONS if self.cpus == 1 else ()), "-smp", str(self.cpus),
            "-m", str(self.megabytes), "-nic", "none", "-display", "none", "-monitor", "none",
            "-no-reboot", "-serial", f"file:{console}", "-kernel", str(kernel.image),
            "-initrd", "initrd",
            "-append", f"console={architecture.console} {COMMAND_LINE} {self.command_line}",
            "-drive", "file=disk.img,format=raw,if=none,id=disk,cache=unsafe",
            "-device", "nvme,serial=disk,drive=disk"]
        try:
            qemu = subprocess.run(command, cwd=work, timeout=timeout, stdin=subprocess.DEVNULL,
                                  capture_output=True, text=True)
        except subprocess.TimeoutExpired:
            raise self._failure(f"was still running after {timeout:g} s", console) from None
        if qemu.returncode:
            raise GuestError(f"QEMU failed with status {qemu.returncode}:\n{qemu.stderr}")

    def _failure(self, what: str, console: Path) -> GuestError:
        tail = "\n".join(console.read_text(errors="replace").splitlines()[-30:])
        return GuestError(f"the {self.architecture.name} guest with Linux {self.series} {what}; "
                          f"{console} ends with:\n{tail}")
