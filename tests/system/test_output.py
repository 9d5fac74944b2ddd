"""Text, CSV and JSON as they leave the real binary, and where they go."""

import csv
import io
import os
import re
import signal
import subprocess
import sys

import pytest

import harness

FORMATS = ["text", "csv", "json", "prometheus"]
QUICK = ["-d", "0.05"]
HEADER = "time kind pane id name metric value state coverage".split()

# The kernel's bytes, and what CSV makes of them.
NAMES = {
    b"a b) (c": "a b) (c",
    b'x,"y";z\\': 'x,"y";z\\',
    b"two\nlines\r": "two?lines?",
    b"\x1b[2J\x07\x7f": "?[2J??",
    b"\xc2\x9b2J\xe2\x80\xaeR": "?2J?R",
    b"half\xe2": "half?",
    "café 日本".encode(): "café 日本",
    b"=1+2": "'=1+2",
    b" +cmd": "' +cmd",
    b"-2": "'-2",
    b"@SUM(A1)": "'@SUM(A1)",
    b"\t=1": "?=1",
}
NAMED_THREADS = f"""
import ctypes, threading, time
def run(name):
    ctypes.CDLL(None).prctl(15, name)
    named.wait()
    while True:
        time.sleep(0.02)
named = threading.Barrier({len(NAMES) + 1})
for name in {list(NAMES)!a}:
    threading.Thread(target=run, args=[name]).start()
named.wait()
print(flush=True)
"""


def read_csv(text, separator=","):
    header, *lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    assert header == HEADER
    return [dict(zip(HEADER, line, strict=True)) for line in lines]


@pytest.fixture(scope="module")
def odd_names(tmp_path_factory):
    """A recording of threads with those names."""
    path = tmp_path_factory.mktemp("names") / "names.pmtop"
    with harness.started(sys.executable, "-c", NAMED_THREADS, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        harness.run("-b", "-H", "-p", process.pid, "-n", 2, "-d", 0.4, "--record", path)
    return ["--replay", path, "--total", "--pane", "task"]


def test_json_keeps_odd_names(odd_names):
    shown = {row["comm"] for row in harness.rows(harness.records(*odd_names)[-1], "task")}
    assert shown >= {name.decode(errors="replace") for name in NAMES}


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ".", "-"])
def test_csv_keeps_its_shape_and_no_spreadsheet_runs_a_name(odd_names, separator):
    lines = read_csv(harness.run(*odd_names, "--raw", "-x", separator).stdout, separator)
    assert {line["name"] for line in lines} >= set(NAMES.values())


@pytest.mark.parametrize("output", FORMATS)
def test_no_control_character_reaches_a_terminal(odd_names, output):
    text = harness.run(*odd_names, "--format", output).stdout
    assert "a b) (c" in text
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", text)


def test_csv_and_json_hold_the_same_values(odd_names):
    from_json = [(record["time"], record["kind"], str(row.get("tid", "total")), column, value,
                  harness.state(row, column))
                 for record in harness.records(*odd_names)
                 for row in [*harness.rows(record, "task"), record["panes"]["task"]["total"]]
                 for column, value in row["values"].items()]
    from_csv = [(line["time"], line["kind"], line["id"], line["metric"],
                 float(line["value"]) if line["value"] else None, line["state"])
                for line in read_csv(harness.run(*odd_names, "--format", "csv").stdout)]
    assert from_csv == from_json and len(from_csv) > len(NAMES)


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    made = subprocess.run([harness.need_program("localedef"), "-i", "de_DE", "-f", "ISO-8859-1",
                           folder / "de_DE"], capture_output=True, text=True)
    if made.returncode:
        pytest.skip(f"cannot make the de_DE locale: {made.stderr}")
    env = {"LOCPATH": folder, "LC_ALL": "de_DE"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"],
                                   env=harness.environment(env)) == b"1,0"
    return env


@pytest.mark.parametrize("output", FORMATS)
def test_a_decimal_comma_changes_nothing(odd_names, german, output):
    options = [*odd_names, "--format", output, "-M", "cpu_pct", "-M", "half=0.5"]
    plain = harness.run(*options).stdout
    assert "0.5" in plain
    assert harness.run(*options, env=german).stdout == plain


def test_numbers_still_parse_beside_a_decimal_comma(german, tmp_path):
    view = tmp_path / "view.yaml"
    view.write_text("version: 1\nname: v\npanes:\n"
                    "  - {kind: cpu, columns: [{metric: cpu_pct, warn: 0.5}]}\n")
    record, = harness.records("--view", view, "-n", 1, "-d", "0.25", env=german)
    assert record["interval_s"] > 0.2


@pytest.mark.parametrize("options", [["--format", name] for name in FORMATS] + [["--record", "-"]])
def test_a_closed_pipe_ends_quietly(spawn, options):
    process = spawn(*harness.command(*QUICK, *options), stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE)
    assert process.stdout.read(1)
    process.stdout.close()
    assert process.wait(30) == 0
    assert b"pipe" not in process.stderr.read()


@pytest.mark.parametrize("output", FORMATS)
def test_a_full_disk_is_an_error(output):
    done = harness.run(*QUICK, "--format", output, "-o", "/dev/full", status=1)
    assert "/dev/full: No space left on device" in done.stderr
    with open("/dev/full", "wb") as full:
        done = harness.run(*QUICK, "--format", output, stdout=full, status=1)
    assert "standard output: No space left on device" in done.stderr


def test_each_interval_is_flushed(spawn, tmp_path):
    path = tmp_path / "out"
    process = spawn(*harness.command("-j", "-d", 0.3, "--pane", "cpu", "-M", "cpu_pct", "-o", path))
    harness.wait_until(lambda: path.exists() and path.read_text())
    process.kill()
    process.wait()
    assert 1 <= len(harness.parse_records(path.read_text())) < 20


def blocked_writer(spawn, blocking):
    """pmtop, writing to a pipe that is already full."""
    read_end, write_end = os.pipe2(os.O_NONBLOCK)
    filling = os.write(write_end, bytes(1 << 20))
    os.set_blocking(read_end, True)
    os.set_blocking(write_end, blocking)
    process = spawn(*harness.command("-j", *QUICK, "-n", 3), stdout=write_end)
    os.close(write_end)

    def has_counted():
        with open(f"/proc/{process.pid}/wchan") as wchan:
            return "futex" in wchan.read()

    seen = []
    harness.wait_until(lambda: seen.append(has_counted()) or seen[-10:] == [True] * 10,
                       "pmtop to wait for its reader")
    return process, open(read_end, "rb"), filling


@pytest.mark.parametrize("blocking", [True, False])
def test_a_stalled_reader_loses_nothing(spawn, blocking):
    process, pipe, filling = blocked_writer(spawn, blocking)
    process.send_signal(signal.SIGCHLD)
    with pipe:
        assert len(harness.parse_records(pipe.read()[filling:].decode())) == 3
    assert process.wait(30) == 0


def test_a_stalled_reader_does_not_hold_off_a_signal(spawn):
    process, pipe, _ = blocked_writer(spawn, True)
    with pipe:
        process.terminate()
        process.wait(30)


@pytest.mark.parametrize("options", [["--format", "xml"], ["-x", ""], ["-x", '"']])
def test_a_bad_format_leaves_the_file_alone(tmp_path, options):
    path = tmp_path / "out"
    path.write_text("yesterday")
    harness.run("-n", 1, "-o", path, *options, status=2)
    assert path.read_text() == "yesterday"


def test_paths_that_are_no_plain_file(tmp_path):
    for path in "-", "/dev/stdout":
        assert len(harness.records(*QUICK, "-n", 1, "-o", path)) == 1
    (tmp_path / "loop").symlink_to("loop")
    for path in tmp_path, tmp_path / "no/such", tmp_path / "loop", "", "x" * 300:
        assert str(path) in harness.run(*QUICK, "-n", 1, "-o", path, status=2).stderr


WRITERS = [["-j", "-o"], ["--format", "prometheus", "-o"], ["-b", "--record"]]


def link(path, target, owner):
    path.symlink_to(target)
    os.lchown(path, owner, owner)
    return path


@pytest.mark.parametrize("options", WRITERS)
def test_root_follows_no_link_of_another_user(tmp_path, options):
    harness.need_root()
    private = tmp_path / "private"
    private.mkdir()
    (private / "kept").write_text("precious")
    folder = link(tmp_path / "folder", private, harness.NOBODY)
    for path in (link(tmp_path / "old", private / "kept", harness.NOBODY),
                 link(tmp_path / "new", private / "made", harness.NOBODY),
                 folder / "made",
                 link(tmp_path / "own", "folder/made", 0)):
        done = harness.run(*QUICK, "-n", 1, *options, path, env={"SUDO_UID": 1000}, status=2)
        assert f"link made by user {harness.NOBODY}" in done.stderr
    assert {path.name: path.read_text() for path in private.iterdir()} == {"kept": "precious"}


@pytest.mark.parametrize("options", WRITERS)
def test_links_of_root_and_of_the_caller_are_followed(tmp_path, options):
    harness.need_root()
    (tmp_path / "real").mkdir()
    link(tmp_path / "folder", "real", 0)
    path = link(tmp_path / "out", "folder/made", 1000)
    harness.run(*QUICK, "-n", 1, *options, path, env={"SUDO_UID": 1000})
    assert path.is_symlink() and (tmp_path / "real/made").stat().st_size


@pytest.mark.parametrize("option", ["-o", "--record"])
def test_root_writes_to_no_fifo_of_another_user(tmp_path, option):
    harness.need_root()
    os.mkfifo(tmp_path / "out")
    os.chown(tmp_path / "out", harness.NOBODY, harness.NOBODY)
    assert "FIFO made by user" in harness.run("-b", option, tmp_path / "out", status=2).stderr


def test_root_truncates_no_hard_link_in_a_shared_folder(tmp_path):
    harness.need_root()
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o1777)
    (tmp_path / "kept").write_text("precious")
    os.link(tmp_path / "kept", shared / "out")
    assert "hard link" in harness.run(*QUICK, "-n", 1, "-o", shared / "out", status=2).stderr
    assert (tmp_path / "kept").read_text() == "precious"
