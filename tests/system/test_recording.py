"""--record and --replay."""

import gzip
import resource
import shlex
import struct
import subprocess
import sys
import zlib

import pytest

import harness
from replaying import as_replayed, within

QUICK = ["-d", "0.05"]
KEPT = sorted((harness.ROOT / "tests/recordings").glob("*.pmtop"))
BUSY = [sys.executable, "-c", "for _ in range(20): bytearray(8 << 20); sum(range(200000))"]


def split(data):
    """The preamble and the records, by the description in doc/recording.md."""
    assert data[:12] == b"\x89PMTOP\r\n\1\0\0\0"
    parts, at = [data[:12]], 12
    while at < len(data):
        mark, _, stored_size, size, _, stored_crc, head_crc = struct.unpack_from("<4s6I", data, at)
        stored = data[at + 28:at + 28 + stored_size]
        assert mark == b"\x89REC" and head_crc == zlib.crc32(data[at:at + 24])
        assert stored_crc == zlib.crc32(stored) and size == len(zlib.decompress(stored))
        parts.append(data[at:at + 28 + stored_size])
        at += 28 + stored_size
    return parts


def head(kind, stored, size):
    start = struct.pack("<4s5I", b"\x89REC", kind, len(stored), size, 0, zlib.crc32(stored))
    return start + struct.pack("<I", zlib.crc32(start)) + stored


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The path of a recording of three intervals, and the records that its replay must give."""
    path = tmp_path_factory.mktemp("recording") / "three.pmtop"
    return path, as_replayed(harness.records(*QUICK, "-n", 3, "--record", path))


@pytest.mark.parametrize("options", [
    ["-n", 3],
    ["-n", 3, "-H", "--view", "os"],
    ["-n", 3, "-C", min(harness.need_cpus(1))],
    ["-n", 3, "--view", "containers"],
    ["-n", 3, "-e", "{page-faults,cpu-clock},cycles", "-M", "x=page-faults/seconds", "--sort", "x"],
    ["--", *BUSY],
    ["-a", "-H", "--", *BUSY],
    ["--view", "hot", "--", *BUSY],
    ["--samples", "-e", "{cpu-clock,page-faults}", "--", *BUSY],
], ids=lambda options: " ".join(map(str, options[:4])).replace(sys.executable, "python"))
def test_replay_equals_the_live_run(tmp_path, options):
    path = tmp_path / "r.pmtop"
    live = harness.records(*QUICK, "--raw", "--record", path, *options)
    assert harness.records("--raw", "--replay", path) == as_replayed(live)


def test_replay_needs_no_privilege_and_nothing_of_this_machine(recorded):
    path, expected = recorded
    assert harness.records("--replay", harness.public(path), "--sysfs", "/", "--procfs", "/",
                           unprivileged=True) == expected


def test_replay_takes_a_count_and_a_total(recorded):
    path, expected = recorded
    *intervals, total = harness.records("--replay", path, "-n", 2, "--total")
    assert intervals == expected[:2]
    assert total["interval_s"] == pytest.approx(sum(r["interval_s"] for r in intervals))


def test_other_questions_work_on_what_was_recorded(tmp_path):
    path = tmp_path / "r.pmtop"
    live = harness.records("--record", path, "-e", "page-faults,context-switches", "--", *BUSY)[-1]
    faults = live["panes"]["task"]["total"]["values"]["page-faults"]

    def total(*options):
        return harness.records("--replay", path, *options)[-1]["panes"]["task"]["total"]

    assert faults > 0
    assert total("-M", "twice=2*page-faults")["values"] == {"twice": 2 * faults}
    assert total("--view", "os", "--profile", "generic")["values"]["fault_rate"] == pytest.approx(
        faults / live["interval_s"])
    lacking = total("-e", "cpu-migrations")
    assert lacking["values"] == {"cpu-migrations": None}
    assert lacking["quality"]["cpu-migrations"]["reason"] == "not in the recording"
    assert all("tid" in row for row in harness.rows(harness.records("--replay", path, "-H")[-1],
                                                    "task"))


def test_a_pipe_is_replayed_as_it_comes(spawn):
    recorder = spawn(*harness.command(*QUICK, "--record", "-"), stdout=subprocess.PIPE)
    assert len(harness.records("--replay", "-", "-n", 3, stdin=recorder.stdout)) == 3


def test_a_pipe_makes_a_live_screen_that_takes_keys(terminal):
    pipeline = (shlex.join(harness.command(*QUICK, "--record", "-")) + " | "
                + shlex.join(harness.command("--replay", "-")))
    screen = terminal(["sh", "-c", pipeline], width=120)
    screen.wait_for(lambda text: "replay" in text.lower() and "PID" in text)
    screen.keys("q")
    assert screen.wait_exit() == 0


def test_no_recording_goes_to_a_terminal(screen):
    shown = screen("--record", "-")
    assert shown.wait_exit() == 2 and "terminal" in shown.capture()


def test_a_file_is_private_and_never_replaced(recorded):
    path, _ = recorded
    before = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    assert "exists" in harness.run("-b", "-n", 1, "--record", path, status=2).stderr
    assert "overwrite" in harness.run("--replay", path, "-o", path, status=2).stderr
    assert path.read_bytes() == before


def test_output_and_recording_cannot_share_a_file(tmp_path):
    harness.run(*QUICK, "-n", 1, "--record", tmp_path / "r", "-o", f"{tmp_path}/./r", status=2)


def test_a_run_that_never_began_leaves_no_file(tmp_path):
    for options in ["-e", "no-such-event"], ["-o", tmp_path], ["--", "/no/such/command"]:
        assert harness.run("-b", "--record", tmp_path / "r", *options, status=None).returncode
        assert not list(tmp_path.iterdir())


def test_a_run_that_never_began_removes_nothing_else(tmp_path):
    (tmp_path / "null").symlink_to("/dev/null")
    harness.run("-b", "--record", tmp_path / "null", "-o", tmp_path, status=2)
    assert (tmp_path / "null").is_symlink()


def damaged(*options, **more):
    done = harness.run("-j", "--replay", *options, status=1, **more)
    return harness.parse_records(done.stdout), done.stderr


def test_every_interval_survives_kill_9(spawn, tmp_path):
    path = tmp_path / "r.pmtop"
    process = spawn(*harness.command("-j", *QUICK, "--record", path), stdout=subprocess.PIPE,
                    text=True)
    live = harness.parse_records("".join(process.stdout.readline() for _ in range(4)))
    process.kill()
    process.wait()
    records, message = damaged(path)
    assert records[:4] == as_replayed(live)
    assert "cut short" in message and f"after {len(records)} intervals" in message


def test_every_whole_interval_survives_a_full_disk(recorded, tmp_path):
    path = tmp_path / "r.pmtop"
    limit = 3 * recorded[0].stat().st_size
    done = harness.run("-j", "-I", 10, "-n", 200, "--record", path, status=1,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert f"cannot record to {path}" in done.stderr and path.stat().st_size == limit
    records, message = damaged(path)
    live = as_replayed(harness.parse_records(done.stdout))
    assert records and records == live[:len(records)] and len(records) < len(live) == 200
    assert "cut short" in message
    assert "No space left" in harness.run("-b", "-n", 1, "--record", "/dev/full",
                                          status=None).stderr


@pytest.mark.parametrize("piped", [False, True])
def test_damage_costs_one_interval_and_is_named(recorded, tmp_path, piped):
    preamble, setup, first, second, third, end = split(recorded[0].read_bytes())
    start = preamble + setup + first
    for data, kept, cause in [
        (start + second[:-1], [0], "cut short within a record"),
        (start + second[:40] + bytes(len(second) - 40) + third + end, [0, 2], "wrong checksum"),
        (start + bytes(5000) + third + end, [0, 2], "corrupt"),
    ]:
        (tmp_path / "r").write_bytes(data)
        records, message = damaged("-", input=data) if piped else damaged(tmp_path / "r")
        assert [r["panes"] for r in records] == [recorded[1][i]["panes"] for i in kept]
        assert f"at byte {len(start)}, after 1 interval" in message and cause in message


def test_joined_recordings_and_unknown_records_replay(recorded, tmp_path):
    path, expected = recorded
    other = as_replayed(harness.records(*QUICK, "-n", 1, "-e", "page-faults", "--record",
                                        tmp_path / "r"))
    *parts, end = split(path.read_bytes())
    data = b"".join([*parts, head(99, zlib.compress(b"new"), 3), end])
    assert harness.records("--replay", "-", input=data + (tmp_path / "r").read_bytes()) == (
        expected + other)


def test_a_total_is_not_summed_across_a_change_of_view(recorded, tmp_path):
    harness.run("-b", *QUICK, "-n", 1, "-e", "page-faults", "--record", tmp_path / "r")
    data = recorded[0].read_bytes() + (tmp_path / "r").read_bytes()
    done = harness.run("-j", "--replay", "-", "--total", input=data)
    *_, last, total = harness.parse_records(done.stdout)
    assert total["interval_s"] == last["interval_s"] and "changes its view" in done.stderr


@pytest.mark.parametrize("data, cause", [
    (b"\x7fELF\2\1\1\0", "not a pmtop recording"),
    (b"\x89PMTOP\r\n\2\0\0\0", "format version 2"),
    (b"\x89PMTOP\r\n\1\0\0\0" + head(1, b"", 2 ** 31), "past the limit"),
])
def test_what_cannot_be_read_is_refused_without_waiting_for_more(spawn, data, cause):
    process = spawn(*harness.command("-j", "--replay", "-"), stdin=subprocess.PIPE,
                    stderr=subprocess.PIPE, bufsize=0)
    process.stdin.write(data)
    assert process.wait(30) == 2
    assert cause in process.stderr.read().decode()


def test_samples_that_were_not_recorded_are_refused(recorded):
    assert "without --samples" in harness.run("--replay", recorded[0], "--samples", status=2).stderr


def test_other_bad_files(tmp_path):
    assert "keeps its scope" in harness.run("--replay", "/dev/null", "-C", 0, status=2).stderr
    for path, cause in [("/dev/null", "empty"), (tmp_path, "has no recording"),
                        (tmp_path / "none", "No such file")]:
        assert cause in harness.run("-j", "--replay", path, status=2).stderr


def test_memory_does_not_grow_with_the_length(tmp_path, spawn):
    if harness.sanitized():
        pytest.skip("ASan keeps freed memory")
    # The heap settles in steps as large as an interval, so that must not depend on other tests.
    threads = spawn(harness.workload("sleepers"), 20, 20, 10, stdout=subprocess.PIPE)
    assert threads.stdout.readline()
    path = tmp_path / "threads.pmtop"
    live = harness.records(*QUICK, "-n", 3, "-H", "-p", threads.pid, "--pane", "cpu,task",
                           "--record", path)
    assert len(harness.rows(live[-1], "task")) >= 20
    preamble, setup, *intervals, _ = split(path.read_bytes())

    def heap_kib(repeats):
        """Read while it waits for more. How much of its libraries is resident varies by chance."""
        out = tmp_path / f"{repeats}.prom"
        process = spawn(*harness.command("--replay", "-", "-j", "--total", "-o", out),
                        stdin=subprocess.PIPE)
        process.stdin.write(preamble + (setup + b"".join(intervals * 10)) * repeats)
        process.stdin.flush()
        harness.wait_until(lambda: out.exists() and out.read_bytes().count(b'"kind":"interval"')
                           == 30 * repeats)
        with open(f"/proc/{process.pid}/status") as status:
            return int(status.read().split("RssAnon:")[1].split()[0])

    assert heap_kib(100) < heap_kib(5) + 256


def test_there_are_kept_recordings():
    assert {path.name.split("-")[0] for path in KEPT} == {"v1"}
    assert any("power9-emulated" in path.name for path in KEPT)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.name)
def test_a_kept_recording_gives_what_its_live_run_printed(path):
    live = gzip.decompress(path.with_suffix(".json.gz").read_bytes()).decode()
    assert within(as_replayed(harness.parse_records(live)),
                  harness.records("--replay", path, "--raw"))
