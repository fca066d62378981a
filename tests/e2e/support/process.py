"""A program that a test starts, ends, and may start again."""

import re
import signal
import subprocess
from pathlib import Path

PATIENCE_S = 60
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")


def assert_no_sanitizer_report(text):
    found = SANITIZER_REPORT.search(text)
    assert not found, text[max(found.start() - 500, 0) :][:12000]


class Process:
    def __init__(self, home):
        self.home = Path(home)
        self.name = self.home.name
        self.data = self.home / "data"
        self.process = None

    def _read(self, name):
        path = self.home / name
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def output(self):
        """Standard output of the latest start."""
        return self._read("stdout")

    @property
    def log(self):
        """Standard error of every start so far."""
        return self._read("stderr")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def launch(self, command, env):
        assert not self.running
        with (self.home / "stdout").open("wb") as stdout, (self.home / "stderr").open("ab") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.process = subprocess.Popen([*map(str, command)], env=env, cwd=self.home, **streams)
        return self

    def obituary(self, status):
        how = f"exited with {status}" if status >= 0 else f"died of {signal.Signals(-status).name}"
        return f"{self.name} {how}:\n{self.log[-4000:]}"

    def wait(self):
        """The exit status of a process that is expected to end."""
        status = self.process.wait(PATIENCE_S)
        self.process = None
        assert_no_sanitizer_report(self.log)
        return status

    def stop(self):
        """SIGTERM, after which it must exit with 0."""
        self.process.send_signal(signal.SIGTERM)
        try:
            status = self.wait()
        finally:
            self.kill()
        assert status == 0, self.obituary(status)

    def kill(self):
        """kill -9. Gives the exit status, which is another if it had ended already."""
        if not self.process:
            return None
        self.process.kill()
        return self.wait()
