"""A real terminal for tests: one window of a tmux server on a private socket."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

# When a window's own process ends, tmux can miss the exit or drop the last output. So the command
# has a parent that stays, and reports the exit in the title, which arrives after all output.
PARENT = r"""
import os, signal, subprocess, sys
for number in signal.SIGINT, signal.SIGQUIT:
    signal.signal(number, lambda *_: None)
child = subprocess.Popen(sys.argv[2:])
os.symlink(str(child.pid), sys.argv[1])
os.write(1, b"\033]2;exit %d\a" % child.wait())
while True:
    signal.pause()
"""


class Terminal:
    """Runs `words` in a window that stays readable after they end."""

    def __init__(self, words, width=80, height=24, env=None, cwd=None):
        harness.need_program("tmux")
        self._folder = tempfile.TemporaryDirectory(prefix="pmtop-tmux-")
        config = Path(self._folder.name, "config")
        config.write_text("set -g status off\nset -s escape-time 0\n"
                          "set -g default-terminal tmux-256color\nset -g default-shell /bin/sh\n")
        self._start = ["tmux", "-u", "-f", config, "-S", Path(self._folder.name, "socket")]
        # tmux sets TERM itself, so the variables go to the command and not to the server.
        env = env or {}
        settings = [f"-u{k}" for k, v in env.items() if v is None]
        settings += [f"{k}={v}" for k, v in env.items() if v is not None]
        pid = Path(self._folder.name, "pid")
        words = [sys.executable, "-ISc", PARENT, pid, "env", *settings, *words]
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", cwd or Path.cwd(),
                  "exec " + shlex.join(map(str, words)))
        harness.wait_until(pid.is_symlink, "the command's start")
        self.pid = int(pid.readlink().name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """End the server, which hangs up on the command."""
        subprocess.run([*self._start, "kill-server"], capture_output=True)
        self._folder.cleanup()

    def tmux(self, *words):
        return subprocess.run([*self._start, *map(str, words)], env=harness.environment(),
                              stdout=subprocess.PIPE, check=True, text=True, timeout=30).stdout

    def variable(self, name):
        """One of tmux's formats, such as alternate_on or cursor_flag."""
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def keys(self, *names):
        """Press keys by tmux's names: "q", "Enter", "Escape", "F1", "C-z"."""
        self.tmux("send-keys", "--", *names)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def capture(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def wait_for(self, expected, timeout=30):
        """Return the screen once it holds a text, matches a pattern or satisfies a function."""
        def shown():
            screen = self.capture()
            if isinstance(expected, re.Pattern):
                return expected.search(screen) and screen
            return (expected(screen) if callable(expected) else expected in screen) and screen

        first = harness.wait_until(shown, lambda: f"{expected!r} on:\n{self.capture()}", timeout)
        # A frame reaches tmux in pieces, so the rest of this one may have been on its way.
        return shown() or first

    def wait_gone(self, text, timeout=30):
        return self.wait_for(lambda screen: text not in screen, timeout)

    def alive(self):
        return not self.variable("pane_title").startswith("exit ")

    def wait_exit(self, timeout=30):
        """The command's exit status, or minus the signal that ended it."""
        harness.wait_until(lambda: not self.alive(), lambda: f"an exit from:\n{self.capture()}",
                           timeout)
        return int(self.variable("pane_title").split()[1])
