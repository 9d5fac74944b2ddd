"""Run the unit and system tests of each given build, and count them together."""

import collections
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

TESTS = Path(__file__).parent
# Most tests wait for intervals to pass, so there are more of them at once than CPUs.
WORKERS = min(3 * len(os.sched_getaffinity(0)), 16)


def run_unit(program):
    done = subprocess.run([program], env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    started, passed = (len(re.findall(rf"\[ +{word} +\] ", done.stdout)) for word in ("RUN", "OK"))
    skipped = sum(map(int, re.findall(r"\[ +SKIPPED +\] (\d+) test", done.stdout)))
    # A sanitizer can fail a program after all of its tests have passed.
    failed = max(started - passed - skipped, done.returncode != 0 or started == 0)
    print(f"{program}: {passed} of {started} passed", flush=True)
    if failed:
        print(done.stdout, flush=True)
    return collections.Counter(passed=passed, failed=failed, skipped=skipped)


def run_system(build, workloads, *flags):
    env = {**os.environ, "PMTOP": str(build / "pmtop"), "PMTOP_WORKLOADS": str(workloads)}
    with tempfile.NamedTemporaryFile(suffix=".xml") as report:
        status = subprocess.call([sys.executable, "-m", "pytest", TESTS / "system",
                                  "-q", f"--junitxml={report.name}", *flags], env=env)
        counts = collections.Counter(map(outcome, ElementTree.parse(report).iter("testcase")))
    counts["failed"] = max(counts["failed"], status != 0)
    return counts


def outcome(case):
    tags = {child.tag for child in case}
    return "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"


def main(builds):
    counts = collections.Counter()
    for build in builds:
        for source in sorted(TESTS.glob("unit/test_*.c")):
            counts += run_unit(build / "unit" / source.stem)
        workloads = builds[0] / "workloads"
        counts += run_system(build, workloads, "-m", "not alone", "-n", str(WORKERS))
        counts += run_system(build, workloads, "-m", "alone")
    print(f"{counts['skipped']} skipped\n{counts['passed']} passed, {counts['failed']} failed")
    return counts["failed"] != 0


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
