"""The Prometheus format, through the real promtool, node exporter and server, and the unit."""

import json
import re
import shlex
import socket
import subprocess
import sys
import urllib.parse
import urllib.request

import pytest

import harness

PROMETHEUS = ["--format", "prometheus", "-d", "0.1"]
UNIT = harness.ROOT / "src/dist/pmtop.service"
PAGES = 50000
TOUCH = f"""
import mmap, resource, sys
def faults():
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_minflt + usage.ru_majflt
memory = mmap.mmap(-1, {PAGES} * mmap.PAGESIZE, mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
print(flush=True)
input()
before = faults()
for page in range({PAGES}):
    memory[page * mmap.PAGESIZE] = 1
print(faults() - before, flush=True)
input()
"""


def check(text):
    done = subprocess.run([harness.need_server_program("promtool"), "check", "metrics"],
                          input=text, text=True, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    series = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    assert len(series) == sum(not line.startswith("#") for line in text.splitlines())
    return {name: float(value) for name, value in series.items()}


@pytest.mark.parametrize("options", [
    [],
    ["--view", "containers"],
    ["--view", "hot", "--pane", "function"],
    ["--view", "gpu"],
    ["--view", "power"],
    ["--pane", "cpu,task", "-H", "-e", "cpu-clock,cycles", "-M", "waitMs_count=seconds*1000"],
], ids=" ".join)
def test_promtool_accepts(options):
    assert check(harness.run(*PROMETHEUS, "-n", 1, *options).stdout)


def test_tasks_have_series_only_when_asked():
    assert "pid=" not in harness.run(*PROMETHEUS, "-n", 1).stdout
    assert "pid=" in harness.run(*PROMETHEUS, "-n", 1, "--pane", "task").stdout


def test_counters_are_the_sum_of_the_intervals(tmp_path):
    harness.need_cpu_perf()
    records = harness.records("-d", 0.05, "-n", 4, "-e", "cpu-clock", "--record", tmp_path / "r")
    harness.run("--replay", tmp_path / "r", *PROMETHEUS[:2], "--total", "-o", tmp_path / "p.prom")
    cpu = records[0]["panes"]["cpu"]["rows"][0]["cpu"]
    clock_ns = sum(harness.rows(r, "cpu", cpu=cpu)[0]["values"]["cpu-clock"] for r in records)
    series = check((tmp_path / "p.prom").read_text())
    assert series[f'pmtop_cpu_event_seconds_total{{cpu="{cpu}",event="cpu-clock"}}'] == (
        pytest.approx(clock_ns / 1e9, rel=1e-12))


def test_the_file_is_replaced_and_never_rewritten(spawn, tmp_path):
    path = tmp_path / "pmtop.prom"
    process = spawn(*harness.command(*PROMETHEUS, "-o", path), umask=0o022)
    harness.wait_until(path.exists)
    with open(path) as held:
        first = held.read()
        harness.wait_until(lambda: path.read_text() != first)
        held.seek(0)
        assert held.read() == first and check(first)
    assert path.stat().st_mode & 0o777 == 0o644
    process.terminate()
    process.wait(30)
    assert list(tmp_path.iterdir()) == []


def test_a_failed_write_keeps_the_last_file(tmp_path):
    path = tmp_path / "pmtop.prom"
    path.write_text("old 1\n")
    harness.run(*PROMETHEUS, "-o", path, prefix=["prlimit", "--fsize=100"], status=1)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old 1\n"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return "%s:%d" % probe.getsockname()


def start_servers(spawn, folder):
    """Returns a function that gives a query's values."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    exporter, server = free_address(), free_address()
    spawn(harness.need_server_program("prometheus-node-exporter"), "--collector.disable-defaults",
          "--collector.textfile", f"--collector.textfile.directory={folder}",
          f"--web.listen-address={exporter}", **quiet)
    (folder / "config.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "node", "scrape_interval": "1s",
        "static_configs": [{"targets": [exporter]}]}]}))
    spawn(harness.need_server_program("prometheus"), f"--config.file={folder}/config.yml",
          f"--storage.tsdb.path={folder}/data", f"--web.listen-address={server}", **quiet)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression):
        try:
            with direct.open(f"http://{server}/api/v1/query?query={urllib.parse.quote(expression)}",
                             timeout=30) as reply:
                return [float(item["value"][1]) for item in json.load(reply)["data"]["result"]]
        except OSError:
            return []

    return query


def test_a_known_fault_count_comes_back_from_prometheus(spawn, tmp_path):
    query = start_servers(spawn, tmp_path)
    (tmp_path / "run").mkdir()
    path = tmp_path / "run/pmtop.prom"
    (tmp_path / "pmtop.prom").symlink_to(path)
    workload = spawn(sys.executable, "-c", TOUCH, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                     bufsize=0)
    workload.stdout.readline()
    spawn(*harness.command(*PROMETHEUS, "-e", "page-faults", "-p", workload.pid, "-o", path))
    harness.wait_until(path.exists)
    workload.stdin.write(b"\n")
    truth = int(workload.stdout.readline())
    assert truth >= PAGES

    def faults():
        return query('pmtop_scope_events_total{event="page-faults"}')

    harness.wait_until(lambda: faults() == [pytest.approx(truth, rel=0.001)],
                       lambda: f"{truth} faults, not {faults()}", timeout=90)
    assert query("node_textfile_scrape_error") == [0]


def test_the_example_queries_parse(tmp_path):
    block = (harness.ROOT / "doc/prometheus.md").read_text().split("```promql\n")[1].split("```")[0]
    rules = [{"record": f"example:{number}", "expr": query}
             for number, query in enumerate(block.split("\n\n"))]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "doc", "rules": rules}]}))
    subprocess.run([harness.need_server_program("promtool"), "check", "rules",
                    tmp_path / "rules.yml"], check=True)


def setting(name):
    return re.search(f"^{name}=(.*)", UNIT.read_text(), re.MULTILINE)[1]


def run_as_the_unit(capabilities, *wrapper):
    harness.need_root()
    harness.need_bpf()
    if harness.paranoid() > 2:
        pytest.skip("above perf_event_paranoid 2, the unit needs CAP_SYS_ADMIN")
    options = shlex.split(shlex.split(setting("Environment"))[0].split("=", 1)[1])
    held = ",".join(["-all", *(f"+{name[4:].lower()}" for name in capabilities)])
    prefix = [*harness.unprivileged_prefix(), "--no-new-privs", f"--bounding-set={held}",
              f"--inh-caps={held}", f"--ambient-caps={held}"]
    return harness.run(*options, *PROMETHEUS, "-n", 1, binary=harness.public(harness.PMTOP),
                       prefix=[*wrapper, *prefix], env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout


def test_the_units_capabilities_are_enough_and_each_is_needed():
    capabilities = setting("AmbientCapabilities").split()
    assert setting("CapabilityBoundingSet").split() == capabilities
    text = run_as_the_unit(capabilities)
    assert 'task_source="bpf"' in text
    assert re.search(r'^pmtop_cpu_events_total{cpu="\d+",event="page-faults"}', text, re.MULTILINE)
    assert re.search(r'^pmtop_cgroup_events_total{cgroup="/.*"page-faults"}', text, re.MULTILINE)
    for spared in capabilities:
        assert 'task_source="bpf"' not in run_as_the_unit(set(capabilities) - {spared})


def test_the_units_filter_allows_every_call(tmp_path):
    if harness.sanitized():
        pytest.skip("ASan makes calls of its own")
    analyze = harness.need_program("systemd-analyze")

    def expand(name):
        if not name.startswith("@"):
            return {name}
        listing = subprocess.check_output([analyze, "syscall-filter", name], text=True)
        return set().union(*map(expand, re.findall(r"^ +(@?[\w-]+)$", listing, re.MULTILINE)))

    allowed = set().union(*map(expand, setting("SystemCallFilter").split()))
    run_as_the_unit(setting("AmbientCapabilities").split(), harness.need_program("strace"), "-f",
                    "-o", tmp_path / "trace")
    trace = (tmp_path / "trace").read_text().rsplit("execve(", 1)[1]
    made = set(re.findall(r"^\d+ +(\w+)\(", trace, re.MULTILINE))
    assert "bpf" in made and made - allowed == set()
