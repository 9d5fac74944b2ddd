"""A folder of recordings, finding a moment in it, and the live screen's own past."""

import bisect
import datetime
import re
import time
from pathlib import Path

import pytest

import harness
from harness import records, rows, run, workload
from test_screen import expect
from watching import Watch


def files(folder):
    return sorted(folder.glob("0*.pmtop"))


def size(folder):
    return sum(path.stat().st_size for path in files(folder))


@pytest.fixture
def recorder(spawn, tmp_path):
    def start(*args):
        before = files(tmp_path)
        process = spawn(*harness.command("--record", f"{tmp_path}/", *args))
        harness.wait_until(lambda: files(tmp_path) != before and size(tmp_path))
        return process

    return start


def test_it_keeps_to_its_bound_and_deletes_only_its_own(recorder, tmp_path):
    strangers = [tmp_path / name for name in ("notes.txt", "mine.pmtop")]
    strangers[0].write_text("mine")
    run("-n", 1, "-d", 0.01, "--record", strangers[1])
    process = recorder("-d", 0.01, "--keep", "200K")
    first = files(tmp_path)[0]
    harness.wait_until(lambda: not first.exists(), "the oldest file's removal", 100)
    process.terminate()
    assert process.wait(30) == 0
    assert size(tmp_path) <= 200 * 1024 and all(path.exists() for path in strangers)
    strangers[1].unlink()
    times = [record["time"] for record in records("--replay", tmp_path)]
    assert len(times) > 3 and times == sorted(times)


def test_it_resumes_after_a_kill_and_refuses_a_second_recorder(recorder, tmp_path):
    process = recorder("-d", 0.05, "--keep", "1d")
    assert "another" in run("--record", f"{tmp_path}/", "-n", 1, status=2).stderr.lower()
    harness.wait_until(lambda: len(run("-j", "--replay", tmp_path, status=None).stdout) > 9000)
    process.kill()
    process.wait()
    before = records("--replay", tmp_path)
    run("--record", f"{tmp_path}/", "--keep", "1d", "-n", 3, "-d", 0.05)
    after = records("--replay", tmp_path)
    assert after[:len(before)] == before and len(after) == len(before) + 3


@pytest.mark.parametrize("step", ["-2h", "+400d"])
def test_a_step_of_the_clock_costs_no_file_and_no_order(spawn, tmp_path, step):
    libraries = list(Path("/usr").glob("lib*/*/faketime/libfaketimeMT.so.1"))
    if not libraries or harness.sanitized():
        pytest.skip("needs libfaketime, which cannot be loaded ahead of a sanitizer")
    offset, folder = tmp_path / "offset", tmp_path / "log"
    offset.write_text("+0")
    watch = Watch(spawn, "--record", f"{folder}/", "--keep", "1h", env={
        "LD_PRELOAD": libraries[0], "FAKETIME_TIMESTAMP_FILE": offset, "FAKETIME_NO_CACHE": 1,
        "FAKETIME_DONT_FAKE_MONOTONIC": 1, "NO_FAKE_STAT": 1})
    hour = watch.next()["time"][:13]
    (tmp_path / "new").write_text(step)
    (tmp_path / "new").replace(offset)
    harness.wait_until(lambda: watch.next()["time"][:13] != hour)
    watch.next()
    watch.finish()
    assert [record["time"] for record in records("--replay", folder)] == [
        record["time"] for record in watch.records[:-1]]


def test_it_goes_on_after_a_full_disk(tmp_path):
    harness.need_namespaces()
    script = """
        mount -t tmpfs -o size=400k disk disk && mkfifo errors || exit
        "$0" --record disk/log/ -d 0.02 2>errors & exec <errors
        until [ -s disk/log/0* ]; do sleep 0.05; done
        cat /dev/zero >disk/filler 2>/dev/null
        read -r full; rm disk/filler; read -r again
        kill $!; wait $! && echo "$full $again" >&2 && "$0" -j --replay disk/log"""
    (tmp_path / "disk").mkdir()
    done = run(prefix=["unshare", "--mount", "bash", "-c", script], cwd=tmp_path)
    assert re.search("No space left.*recording again", done.stderr)
    assert len(harness.parse_records(done.stdout)) >= 2 and "damaged" not in done.stdout


def test_a_spike_is_found_by_its_time_with_its_command_line(recorder, spawn, tmp_path):
    """The walk-through of doc/recording.md."""
    process = recorder("-d", 0.2, "--cmdline", "--keep", "10M")
    time.sleep(1)
    began = datetime.datetime.now(datetime.timezone.utc)
    spike = spawn(workload("nested"), "plain", 1000)
    spike.wait()
    ended = datetime.datetime.now(datetime.timezone.utc)
    time.sleep(1)
    process.terminate()
    process.wait(30)
    everything = records("--replay", tmp_path)
    *part, last = records("--replay", tmp_path, "--from", began.isoformat(), "--to",
                          ended.isoformat(), "--total", "--cmdline")
    assert 0 < len(part) <= len(everything) - 6
    assert rows(last, "task", pid=spike.pid)[0]["cmdline"].endswith("nested plain 1000")
    ends = [datetime.datetime.fromisoformat(record["time"]).timestamp() for record in everything]
    # Times are printed to the millisecond.
    assert records("--replay", tmp_path, "--from", "-0.5s") in [
        everything[bisect.bisect(ends, ends[-1] - back):] for back in (0.499, 0.501)]
    assert "yesterdayish" in run("--replay", tmp_path, "--from", "yesterdayish", status=2).stderr


def test_a_recording_that_is_still_written_is_not_damaged(spawn, tmp_path):
    path = tmp_path / "r"
    spawn(*harness.command("-d", 0.02, "--record", path))
    harness.wait_until(lambda: path.exists() and path.stat().st_size > 20000)
    done = run("-j", "--replay", path)
    assert harness.parse_records(done.stdout) and "damaged" not in done.stderr


def test_the_live_screen_rewinds_and_saves_its_past(screen, spawn, tmp_path):
    parent = spawn("sh", "-c", f"sleep 1; {workload('nested')} plain 300; exec sleep 1000")
    terminal = screen("-d", 0.1, "-p", parent.pid, "--children", width=100)
    expect(terminal, "nested")
    terminal.wait_gone("nested")

    def steps_back():
        terminal.keys(",")
        time.sleep(0.1)
        return re.search(r"REWOUND(?s:.*)nested", terminal.capture())

    harness.wait_until(steps_back, terminal.capture)
    terminal.keys("S", "C-u")
    terminal.type(f"{tmp_path}/past\r")
    expect(terminal, "Saved")
    assert rows(records("--replay", tmp_path / "past", "--total")[-1], "task", comm="nested")
    terminal.keys("}")
    terminal.wait_gone("REWOUND")
