"""Runs the real binary. PMTOP names another build of it; pmtop-sim is looked for beside it."""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PMTOP = Path(os.environ.get("PMTOP", ROOT / "build/pmtop")).resolve()
PMTOP_SIM = PMTOP.with_name("pmtop-sim")
WORKLOADS = Path(os.environ.get("PMTOP_WORKLOADS", ROOT / "build/workloads")).resolve()
CACHE = Path(os.environ.get("PMTOP_CACHE", ROOT / "build/cache")).resolve()
NOBODY = 65534
CAP_SYS_ADMIN, CAP_PERFMON, CAP_BPF = 21, 38, 39


@functools.cache
def _scratch():
    scratch = tempfile.TemporaryDirectory(prefix="pmtop-tests-")
    os.chmod(scratch.name, 0o755)
    return scratch


@functools.cache
def public(path):
    """A copy of a file that any user can read and run, wherever the checkout is."""
    folder = tempfile.mkdtemp(dir=_scratch().name)
    os.chmod(folder, 0o755)
    copy = Path(shutil.copy(path, folder))
    copy.chmod(0o755)
    return copy


def workload(name):
    """The path of a program or library built from tests/workloads, usable by any user."""
    assert (WORKLOADS / name).exists(), f"{name} is not built: run `make workloads`"
    return public(WORKLOADS / name)


def environment(extra=None):
    """The caller's environment without its locale and pmtop settings. None unsets a variable."""
    env = {k: v for k, v in os.environ.items()
           if not k.startswith(("LC_", "LANG", "NO_COLOR", "TMUX", "SUDO_", "COLUMNS", "LINES"))}
    env.update(LANG="C.UTF-8", XDG_CONFIG_HOME=f"{_scratch().name}/no-config")
    env.update(extra or {})
    return {k: str(v) for k, v in env.items() if v is not None}


def unprivileged_prefix():
    """Words that make the command after them run as a user without privilege."""
    if os.geteuid() != 0:
        return []
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def command(*args, binary=PMTOP, unprivileged=False, prefix=()):
    """The words that start pmtop. `prefix` is a wrapper such as taskset or unshare."""
    start = [*unprivileged_prefix(), public(binary)] if unprivileged else [binary]
    return [str(word) for word in (*prefix, *start, *args)]


def _unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs), f"duplicate key in {pairs}"
    return dict(pairs)


def parse_records(text):
    """Strict JSON lines: no NaN, duplicate key, blank line or unfinished line."""
    *lines, rest = text.split("\n")
    assert rest == "", f"unfinished line: {rest!r}"
    return [json.loads(line, object_pairs_hook=_unique_keys,
                       parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
            for line in lines]


def check_sanitizers(stderr):
    assert "Sanitizer" not in stderr and "runtime error:" not in stderr, stderr


def run(*args, status=0, env=None, binary=PMTOP, unprivileged=False, prefix=(), **options):
    """Run pmtop to its end and check its exit status, unless `status` is None.

    Returns a CompletedProcess whose output is strict UTF-8 with its line ends untouched, or bytes
    for stdout with text=False. Other options go to subprocess.run.
    """
    text = options.pop("text", True)
    if isinstance(options.get("input"), str):
        options["input"] = options["input"].encode()
    elif "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
    done = subprocess.run(command(*args, binary=binary, unprivileged=unprivileged, prefix=prefix),
                          env=environment(env), **options)
    done.stderr = (done.stderr or b"").decode()
    if text and done.stdout is not None:
        done.stdout = done.stdout.decode()
    check_sanitizers(done.stderr)
    assert status in (None, done.returncode), f"status {done.returncode}: {done.stderr}"
    return done


def records(*args, **options):
    """Run `pmtop -j ARGS` and return its records."""
    return parse_records(run("-j", *args, **options).stdout)


def rows(record, pane, **keys):
    """The rows of a pane that have the given keys, as in rows(record, "task", pid=1)."""
    return [row for row in record["panes"][pane]["rows"] if keys.items() <= row.items()]


def state(row, column):
    return row.get("quality", {}).get(column, {}).get("state", "exact")


@contextlib.contextmanager
def started(*words, env=None, **options):
    """A process in a session of its own; its process group is killed on the way out."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in words], env=environment(env),
                          start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, what="the condition", timeout=30):
    """Poll until `condition` returns something true, and return that. `what` may be callable."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited for {what() if callable(what) else what}"
        time.sleep(0.03)
    return result


def shared_data(name):
    """A reference file that is not part of the project; skips the test without it."""
    path = Path(os.environ.get("PMTOP_DATA", ROOT.parent / "shared/data")) / name
    if not path.exists():
        pytest.skip(f"no reference data at {path}")
    return path


def paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def _capable(*capabilities):
    held = int(Path("/proc/self/status").read_text().split("CapEff:")[1].split()[0], 16)
    return bool(held >> CAP_SYS_ADMIN & 1) or all(held >> bit & 1 for bit in capabilities)


@functools.cache
def _succeeds(*words):
    return subprocess.run(words, capture_output=True).returncode == 0


# Whether the machine allows something is never asked of pmtop, or its faults would skip tests.

def need_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def need_server_program(name):
    """prometheus, promtool or prometheus-node-exporter: unpacked, as installing starts them."""
    if found := shutil.which(name):
        return found
    need_program("apt-get")
    arch = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    subprocess.run([ROOT / "src/dist/fetch.sh", CACHE, arch, CACHE / "tools", "prometheus",
                    "prometheus-node-exporter"], check=True)
    return str(CACHE / "tools/usr/bin" / name)


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def need_perf(unprivileged=False):
    """Counting one's own tasks."""
    prefix = unprivileged_prefix() if unprivileged else []
    if not _succeeds(*prefix, need_program("perf"), "stat", "-e", "task-clock", "true"):
        pytest.skip(f"perf events are forbidden (perf_event_paranoid is {paranoid()})")


def need_cpu_perf():
    """Counting whole CPUs, kernel included."""
    if not _succeeds(need_program("perf"), "stat", "-a", "-e", "cpu-clock", "true"):
        pytest.skip(f"per-CPU perf events are forbidden (perf_event_paranoid is {paranoid()})")


def need_bpf():
    need_cpu_perf()
    if "PMTOP_BPF=0" in PMTOP.with_name("flags").read_text():
        pytest.skip("built with BPF=0")
    if not _capable(CAP_BPF, CAP_PERFMON):
        pytest.skip("BPF needs CAP_BPF and CAP_PERFMON")


def need_namespaces():
    if not _succeeds("unshare", "--mount", "--pid", "--fork", "true"):
        pytest.skip("cannot make mount and pid namespaces")


def need_cpus(count):
    """Returns the CPUs that this process may use."""
    if len(cpus := sorted(os.sched_getaffinity(0))) < count:
        pytest.skip(f"needs {count} CPUs")
    return cpus


def sanitized():
    return "-fsanitize" in PMTOP.with_name("flags").read_text()
