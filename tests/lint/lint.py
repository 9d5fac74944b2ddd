"""Run every linter on the given files, or on all of them. Started by `make lint`."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Which folders of src each may include, besides itself and whatever those may include.
LAYERS = {
    "base": [],
    "model": ["base"],
    "sys": ["base"],
    "config": ["model"],
    "pmu": ["model", "sys"],
    "symbols": ["sys"],
    "collect": ["model", "sys", "pmu", "symbols"],
    "record": ["model", "sys"],
    "output": ["model"],
    "tui": ["model"],
    "app": ["config", "collect", "record", "output", "tui"],
}
CPPCHECK = [
    "cppcheck", "--quiet", "--std=c11", "--language=c", "--error-exitcode=1", "--inline-suppr",
    "--enable=warning,performance,portability", "--library=posix", "--template=gcc",
    "--suppress=unknownMacro",
    # readdir_r is deprecated, and only the main thread looks up users.
    "--suppress=readdirCalled", "--suppress=getpwuidCalled", "--suppress=getpwnamCalled",
    # cppcheck does not know that an anonymous mmap() takes -1.
    "--suppress=invalidFunctionArg:tests/workloads/*",
    "--suppress=invalidFunctionArg:src/app/selftest_kernels.c",
]


def reachable(folder):
    return {folder}.union(*map(reachable, LAYERS[folder]))


def include_faults(path):
    folder = Path(path).parts[1]
    if folder not in LAYERS:
        yield f"{path}: src/{folder} has no place in the include order"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*"([^"]*)"', line):
            if match[1].split("/")[0] not in reachable(folder) or ".." in match[1]:
                allowed = ", ".join(f"{name}/" for name in sorted(reachable(folder)))
                yield f'{path}:{number}: "{match[1]}": {folder} may include only {allowed}'
        elif folder != "tui" and re.match(r"\s*#\s*include\s*<.*curses\.h>", line):
            yield f"{path}:{number}: only tui may use ncurses"


def is_shell(path):
    with open(path, "rb") as file:
        return path.endswith((".sh", ".bash")) or re.match(rb"#!.*sh\n", file.readline(80))


def commands(files):
    flags = shlex.split(os.environ["LINT_FLAGS"])
    warnings = shlex.split(os.environ["LINT_WARNINGS"])
    sources = [f for f in files if f.endswith(".c")]
    whole_lists = [
        (["clang-format", "--dry-run", "-Werror"], [f for f in files if f.endswith((".c", ".h"))]),
        ([sys.executable, "-m", "flake8"], [f for f in files if f.endswith(".py")]),
        (["shellcheck"], [f for f in files if is_shell(f)]),
    ]
    yield from (command + names for command, names in whole_lists if names)
    for source in sources:
        if source.endswith(".bpf.c"):
            yield ["clang-tidy", "--quiet", source, "--", "-Wall",
                   *shlex.split(os.environ["LINT_BPF_FLAGS"])]
            continue
        yield ["clang-tidy", "--quiet", source, "--", *flags, *warnings]
        yield CPPCHECK + [flag for flag in flags if flag[:2] in ("-D", "-I")] + [source]


def complaint(command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return (done.stdout or f"{command[0]} failed") if done.returncode else ""


def main(names):
    paths = [Path(os.path.relpath(name)) for name in names or ["src", "tests", ".ci"]]
    files = sorted(str(file) for path in paths
                   for file in (path.rglob("*") if path.is_dir() else [path]) if not file.is_dir())
    faults = [fault for file in files if file.startswith("src/") and file.endswith((".c", ".h"))
              for fault in include_faults(file)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults += filter(None, pool.map(complaint, commands(files)))
    print(*faults, f"lint: {len(faults)} complaints", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
