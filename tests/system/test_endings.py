"""Nothing is lost or leaked, and a command ends as it would without pmtop."""

import contextlib
import gzip
import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

import harness
from harness import run, workload


def test_a_commands_output_stays_its_own():
    done = run("-e", "page-faults", "--", "gzip", input=b"data", text=False)
    assert gzip.decompress(done.stdout) == b"data" and done.stderr.count("page-faults") == 1


def test_a_crash_is_named():
    done = run("--", "sh", "-c", "ulimit -c 0; kill -SEGV $$", status=None)
    assert "SEGV" in done.stderr or "Segmentation" in done.stderr


@pytest.mark.parametrize("number, to_group", [
    (signal.SIGUSR1, False), (signal.SIGINT, True), (signal.SIGALRM, False),
    (signal.SIGXCPU, False), (signal.SIGRTMIN, False), (signal.SIGRTMIN, True)])
def test_a_signal_reaches_the_command_once(spawn, tmp_path, number, to_group):
    script = (f"import signal, time; signal.signal({int(number)}, lambda *_: print('got')); "
              "print(flush=True); time.sleep(1)")
    pmtop = spawn(*harness.command("-j", "-o", tmp_path / "out", "--", "/usr/bin/python3", "-c",
                                   script), stdout=subprocess.PIPE)
    pmtop.stdout.readline()
    (os.killpg if to_group else os.kill)(pmtop.pid, number)
    assert pmtop.stdout.read() == b"got\n" and pmtop.wait(30) == 0
    assert harness.parse_records((tmp_path / "out").read_text())[-1]["kind"] == "total"


@pytest.mark.parametrize("option, status", [("-o", 127), ("--record", 2)])
def test_a_run_that_cannot_start_keeps_the_file(tmp_path, option, status):
    (tmp_path / "kept").write_text("kept")
    run(option, tmp_path / "kept", "--", "no-such-command", status=status)
    assert (tmp_path / "kept").read_text() == "kept"


def test_an_input_is_never_the_output(tmp_path):
    run("-n", 1, "-d", 0.01, "--record", tmp_path / "r")
    before = (tmp_path / "r").read_bytes()
    run("-j", "--replay", tmp_path / "r", "-o", tmp_path / "r", status=2)
    assert (tmp_path / "r").read_bytes() == before


def test_a_closed_pipe_does_not_end_a_recording(spawn, tmp_path):
    pmtop = spawn(*harness.command("-j", "-n", 40, "-d", 0.01, "--record", tmp_path / "r"),
                  stdout=subprocess.PIPE)
    pmtop.stdout.read(10)
    pmtop.stdout.close()
    assert pmtop.wait(30) == 0 and len(harness.records("--replay", tmp_path / "r")) == 40


def test_a_stalled_reader_loses_no_sample(spawn):
    harness.need_perf()
    task = spawn(workload("busy"))
    pmtop = spawn(*harness.command("-j", "--pane", "function", "-p", task.pid, "-d", 0.1, "-n", 35,
                                   "--total"), stdout=subprocess.PIPE, pipesize=4096)
    with pytest.raises(subprocess.TimeoutExpired):
        pmtop.wait(3)
    last = harness.parse_records(pmtop.stdout.read().decode())[-1]
    assert last["lost_samples"] == 0 and harness.rows(last, "function")[0]["samples"] > 100


@pytest.mark.parametrize("options", [["--samples"], ["--cmdline"]])
def test_addresses_and_arguments_are_private(tmp_path, options):
    harness.need_perf()
    run("-j", *options, "-o", tmp_path / "out", "--", "true", umask=0o022)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


def test_a_rotated_file_holds_whole_records(spawn, tmp_path):
    path = tmp_path / "log"
    pmtop = spawn(*harness.command("-j", "-d", 0.02, "-o", path))
    harness.wait_until(lambda: path.exists() and path.read_text().count("\n") > 3)
    os.truncate(path, 0)
    harness.wait_until(path.read_text)
    pmtop.terminate()
    pmtop.wait(30)
    assert harness.parse_records(path.read_text())


def test_a_prometheus_file_keeps_its_mode(tmp_path):
    path = tmp_path / "pmtop.prom"
    path.touch(0o640)
    run("--format", "prometheus", "-n", 1, "-d", 0.01, "-o", path)
    assert path.stat().st_mode & 0o777 == 0o640 and path.read_text()


def test_an_endless_run_leaves_no_stale_gauges(spawn, tmp_path):
    pmtop = spawn(*harness.command("--format", "prometheus", "-d", 0.02, "-o", tmp_path / "p.prom"))
    harness.wait_until(lambda: (tmp_path / "p.prom").exists() and (tmp_path / "p.prom").read_text())
    pmtop.terminate()
    assert pmtop.wait(30) == 0 and list(tmp_path.iterdir()) == []


def test_a_full_disk_is_told_at_once_and_stops_no_other_output(spawn, tmp_path):
    pmtop = spawn(*harness.command("-j", "-d", 0.02, "--record", "/dev/full", "-o",
                                   tmp_path / "out",
                                   "--", "cat"), stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    assert b"No space left" in pmtop.stderr.readline()
    harness.wait_until(lambda: (tmp_path / "out").read_text().count("\n") > 5)
    pmtop.stdin.close()
    assert pmtop.wait(30) == 1


def test_a_view_saved_under_sudo_is_the_users(screen):
    harness.need_root()
    home = harness.public.__wrapped__(harness.ROOT / "LICENSE").parent
    os.chown(home, harness.NOBODY, harness.NOBODY)
    terminal = screen(env={"HOME": home, "XDG_CONFIG_HOME": None, "SUDO_UID": harness.NOBODY,
                           "SUDO_GID": harness.NOBODY})
    terminal.wait_for("CPU%")
    terminal.keys("W", *"mine", "Enter")
    terminal.wait_for("Saved as")
    assert [path.stat().st_uid for path in (home / ".config", *home.glob(".config/**/*"))] == [
        harness.NOBODY] * 4


def test_no_option_is_silently_dropped():
    assert "--replay" in run("--replay", "a", "--replay", "b", status=2).stderr


def test_too_few_descriptors_are_not_blamed_on_the_kernel():
    done = run("-b", "-n", 1, "-d", 0.01, prefix=["prlimit", "--nofile=18"], status=None)
    assert "Linux 5" not in done.stdout + done.stderr


def test_a_signal_to_every_process_of_the_program_reaches_the_command(spawn, tmp_path):
    program = Path(shutil.copy(harness.PMTOP, tmp_path))
    pmtop = spawn(*harness.command("-o", os.devnull, "--", "sh", "-c", "echo; exec sleep 60",
                                   binary=program), stdout=subprocess.PIPE)
    pmtop.stdout.readline()
    children = Path(f"/proc/{pmtop.pid}/task/{pmtop.pid}/children").read_text().split()

    def runs_pmtop(pid):
        with contextlib.suppress(FileNotFoundError):
            return os.readlink(f"/proc/{pid}/exe") == str(program)

    harness.wait_until(lambda: not any(map(runs_pmtop, children)), timeout=5)
    pmtop.terminate()
    assert pmtop.wait(30) == 128 + signal.SIGTERM


def test_an_exit_is_noticed_though_sigchld_came_blocked():
    block = ("import os, signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD]); "
             "os.execv(sys.argv[1], sys.argv[1:])")
    done = run("-d", 3600, "--", "grep", "SigBlk", "/proc/self/status",
               prefix=["/usr/bin/python3", "-c", block])
    assert int(done.stdout.split()[1], 16) == 1 << signal.SIGCHLD - 1


@pytest.mark.parametrize("option", ["-o", "--record", "--replay"])
def test_a_signal_ends_the_wait_for_a_fifos_other_end(spawn, tmp_path, option):
    os.mkfifo(tmp_path / "fifo")
    pmtop = spawn(*harness.command(option, tmp_path / "fifo"), stderr=subprocess.PIPE)
    harness.wait_until(lambda: Path(f"/proc/{pmtop.pid}/wchan").read_text() in (
        "wait_for_partner", "fifo_open"))
    pmtop.terminate()
    assert pmtop.wait(30) == -signal.SIGTERM and b"Interrupted" in pmtop.stderr.read()


def test_repeated_runs_die_of_an_interrupt(spawn):
    pmtop = spawn(*harness.command("-r", 5, "--", "sh", "-c", "echo; exec sleep 60"),
                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    pmtop.stdout.readline()
    os.killpg(pmtop.pid, signal.SIGINT)
    assert pmtop.wait(30) == -signal.SIGINT


def test_an_interrupted_recording_keeps_its_last_part(spawn, tmp_path):
    pmtop = spawn(*harness.command("-d", 3600, "-j", "--record", tmp_path / "r"),
                  stdout=subprocess.DEVNULL)
    harness.wait_until(lambda: "poll" in Path(f"/proc/{pmtop.pid}/wchan").read_text())
    pmtop.send_signal(signal.SIGINT)
    assert pmtop.wait(30) == 0
    assert len(harness.records("--replay", tmp_path / "r")) == 1


def test_a_reader_sees_the_end_when_the_command_closes_its_output(spawn):
    pmtop = spawn(*harness.command("--", "sh", "-c", "exec >&- sleep 60"), stdout=subprocess.PIPE)
    assert pmtop.stdout.read() == b"" and pmtop.poll() is None


def test_a_closed_standard_error_leaves_the_status_to_the_command():
    run("--", "true", prefix=["sh", "-c", 'exec "$@" 2>&-', "sh"])


def test_replayed_samples_and_compared_commands_are_private(tmp_path):
    harness.need_perf()
    run("--record", tmp_path / "r", "--samples", "-j", "--", workload("touch_pages"), 5000)
    run("--replay", tmp_path / "r", "-j", "-o", tmp_path / "samples", umask=0o022)
    run("-r", 2, "-j", "-o", tmp_path / "runs", "--", "true", umask=0o022)
    for name in "samples", "runs":
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
