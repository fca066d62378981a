"""Runs the commands that talk to a server, on pipes or on a real terminal."""

import contextlib
import fcntl
import os
import select
import struct
import subprocess
import termios
import time

from support import clients
from support.server import BINARY, PATIENCE_S, assert_no_sanitizer_report, environment


class Terminal:
    """A process on a pseudo-terminal of its own."""

    def __init__(self, command, env, columns=120, rows=24):
        self.fd, far_end = os.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], far_end)
        self.process = subprocess.Popen(["setsid", "--ctty", *command], env=env, cwd=env["HOME"], **streams)
        os.close(far_end)
        self.shown = b""

    def _read(self, deadline):
        assert select.select([self.fd], [], [], max(deadline - time.monotonic(), 0))[0], self.shown
        with contextlib.suppress(OSError):
            self.shown += os.read(self.fd, 65536)
            return True
        return False

    def expect(self, text):
        deadline = time.monotonic() + PATIENCE_S
        while text.encode() not in self.shown:
            assert self._read(deadline), self.shown

    def type(self, text):
        os.write(self.fd, text.encode())

    def finish(self):
        """The exit status, and all that was shown."""
        deadline = time.monotonic() + PATIENCE_S
        while self._read(deadline):
            pass
        assert_no_sanitizer_report(self.shown.decode())
        return self.process.wait(PATIENCE_S), self.shown.decode().replace("\r\n", "\n")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)


class Commands:
    """With root's key and the server's endpoint in the environment."""

    def __init__(self, server, home, stack):
        self.home = home
        self.stack = stack
        self.variables = {
            "AWS_ENDPOINT_URL": server.endpoint,
            "AWS_ACCESS_KEY_ID": clients.ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": clients.SECRET_KEY,
            "SLUICE_RUNTIME_DIR": home / "run",
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "TERM": "xterm",
        }

    def start(self, *arguments, env=None, stdin=subprocess.PIPE):
        """Killed when the test ends, if it still runs."""
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        variables = environment(self.home, self.variables | (env or {}))
        process = subprocess.Popen([BINARY, *map(str, arguments)], env=variables, cwd=self.home, **pipes)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def __call__(self, *arguments, stdin=b"", status=0, env=None):
        """Standard output, or for a failure standard error."""
        process = self.start(*arguments, env=env)
        output, errors = process.communicate(
            stdin if isinstance(stdin, bytes) else stdin.encode(), PATIENCE_S
        )
        assert_no_sanitizer_report(errors.decode())
        assert process.returncode == status, errors.decode()
        return (errors if status else output).decode()

    def on_terminal(self, *arguments, program=BINARY, **size):
        terminal = Terminal([program, *map(str, arguments)], environment(self.home, self.variables), **size)
        self.stack.callback(terminal.close)
        return terminal
