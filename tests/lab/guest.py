"""Debian's kernels under QEMU, for the real POWER9 and armv8 PMU drivers.

    result = guest.run("arm64", "pmtop -j -e instructions:u -- user_loop 100 >loop.json")
    result.records("loop.json")

Run as a program, with an architecture, it gives a shell in that guest.
"""

import base64
import dataclasses
import functools
import io
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

import harness  # noqa: E402


@dataclasses.dataclass
class Machine:
    qemu: list
    cpu: str
    console: str
    kernel_package: str


MACHINES = {
    "arm64": Machine(["qemu-system-aarch64", "-M", "virt,gic-version=3"],
                     "cortex-a57", "ttyAMA0", "linux-image-cloud-arm64"),
    "ppc64el": Machine(["qemu-system-ppc64", "-M", "pseries,x-vof=on", "-vga", "none"],
                       "POWER9", "hvc0", "linux-image-powerpc64le"),
}
USUAL_WORKLOADS = ("user_loop", "kernel_loop")


@dataclasses.dataclass
class Result:
    """`files` holds, as bytes, whatever the script left in its working directory."""

    files: dict
    console: str

    def text(self, name="stdout"):
        return self.files[name].decode()

    def records(self, name="stdout"):
        return harness.parse_records(self.text(name))

    @property
    def status(self):
        return int(self.text("status"))


def unpacked(arch, name, *packages):
    folder = harness.CACHE / f"{name}-{arch}"
    subprocess.run([harness.ROOT / "src/dist/fetch.sh", harness.CACHE, arch, folder, *packages],
                   check=True)
    return folder


@functools.cache
def _programs(arch, workloads):
    (harness.ROOT / "build").mkdir(exist_ok=True)
    subprocess.run(["flock", harness.ROOT / f"build/{arch}.lock", "make", "-C", harness.ROOT,
                    "static", f"ARCH={arch}", f"WITH={' '.join(workloads)}"],
                   stdout=sys.stderr, check=True)
    build = harness.ROOT / "build" / arch
    return [build / "pmtop", *(build / "workloads" / name for name in workloads)]


def _archive(root, names):
    return subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0"], cwd=root,
                          input="\n".join(map(str, names)).encode(), stdout=subprocess.PIPE,
                          check=True).stdout


def _tree(root):
    return _archive(root, [path.relative_to(root) for path in sorted(root.rglob("*"))])


def _perf_files(arch):
    """perf and the libraries that it loads, a third of what its packages hold."""
    root = unpacked(arch, "perf", "linux-perf+")
    libraries = {path.name: path for path in root.glob("**/*-linux-gnu/*.so*")}
    files, queue = {}, [("usr/bin/perf", root / "usr/bin/perf")]
    for name, path in queue:
        if name not in files:
            files[name] = path
            listing = subprocess.check_output(["readelf", "-dl", path], text=True,
                                              env=harness.environment())
            for need in re.findall(r"(?:Shared library: \[|interpreter: )(\S+)]", listing):
                queue.append((os.path.join("/lib", need), libraries[Path(need).name]))
    return files


def _write_initramfs(folder, arch, files):
    root = folder / "root"
    for name, content in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            copy_tree = functools.partial(shutil.copytree, symlinks=True)
            (copy_tree if content.is_dir() else shutil.copyfile)(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    for path in root.rglob("*"):
        if not path.is_symlink():
            path.chmod(0o755)
    base = unpacked(arch, "base", "busybox-static", "ncurses-base")
    (folder / "initramfs").write_bytes(_tree(base) + _tree(root))
    return folder / "initramfs"


def _qemu(folder, arch, files, *, workloads=(), perf=False, cpus=1, cpu=None, memory="1G",
          icount="shift=0,sleep=off", kernel_options=""):
    machine = MACHINES[arch]
    programs = _programs(arch, (*USUAL_WORKLOADS, *workloads))
    files = {"init": Path(__file__).with_name("init.sh"), **(_perf_files(arch) if perf else {}),
             **{f"usr/local/bin/{path.name}": path for path in programs}, **files}
    kernel, = unpacked(arch, "kernel", machine.kernel_package + "@").glob("boot/vmlinu*")
    return [*machine.qemu, "-cpu", cpu or machine.cpu, "-smp", str(cpus), "-m", memory,
            "-accel", "tcg", *(["-icount", icount] if icount else []), "-nodefaults",
            "-nic", "none", "-display", "none", "-no-reboot",
            "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
            "-kernel", kernel, "-initrd", _write_initramfs(folder, arch, files),
            "-append", f"console={machine.console} quiet panic=-1 {kernel_options}"]


def run(arch, script, *, files=None, status=0, timeout=900, **options):
    """Boot a guest, run `script` as root under `sh -e` in /out, and bring /out back.

    On PATH are pmtop, busybox, user_loop, kernel_loop, the other programs of tests/workloads that
    `workloads` names, and perf if `perf` is set. `files` maps guest paths to text, bytes or a Path.
    `su nobody -c ...` drops privilege. One instruction takes one nanosecond of the guest's time,
    and idle time costs nothing. With `cpus` above 1, counts leak between CPUs.
    """
    with tempfile.TemporaryDirectory(prefix="pmtop-guest-") as folder:
        qemu = _qemu(Path(folder), arch, {"script": script, **(files or {})}, **options)
        console = subprocess.run(qemu, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                 stderr=subprocess.STDOUT, timeout=timeout).stdout
    console = console.decode(errors="replace")
    packed = re.search(r"=== results(.*)=== end", console, re.DOTALL)
    assert packed, f"the guest gave no results:\n{console}"
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(packed[1]))) as tar:
        returned = {os.path.normpath(m.name): tar.extractfile(m).read() for m in tar if m.isfile()}
    result = Result(returned, console.replace(packed[0], ""))
    assert status in (None, result.status), (
        f"status {result.status}:\n{result.text('stderr')}\n{result.console}")
    return result


def shell(arch):
    size = shutil.get_terminal_size()
    with tempfile.TemporaryDirectory(prefix="pmtop-guest-") as folder:
        return subprocess.call(_qemu(
            Path(folder), arch, {}, perf=True, icount="shift=0,sleep=on",
            kernel_options=f"TERM=xterm-256color rows={size.lines} columns={size.columns}"))


if __name__ == "__main__":
    sys.exit(shell(sys.argv[1]))
