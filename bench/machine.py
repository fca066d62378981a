"""What Linux says about the machine, a process and a directory."""

import contextlib
import os
import platform
import re
import time
from pathlib import Path

MIB = 1024 * 1024


def _field(path: str, name: str) -> str | None:
    found = re.search(rf"^{name}\s*:\s*(.*)", Path(path).read_text(), re.MULTILINE)
    return found[1] if found else None


def file_system(directory: Path) -> str:
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    above = [mount for mount in reversed(mounts) if directory.resolve().is_relative_to(mount[1])]
    return max(above, key=lambda mount: len(mount[1]))[2]


def describe(directory: Path) -> str:
    processor = _field("/proc/cpuinfo", "model name") or platform.machine()
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1024 / MIB
    return (
        f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory_gib:.0f} GiB, "
        f"Linux {platform.release()}, {file_system(directory)}"
    )


def own_cpu_seconds(pid: int) -> float:
    """Of all its threads."""
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid gives it; /proc counts only hundredths


def cpu_seconds(pid: int) -> float:
    """With that of the children it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return own_cpu_seconds(pid) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def memory_mib(pid: int) -> float:
    """Resident; 0 once the process has ended."""
    return int((_field(f"/proc/{pid}/status", "VmRSS") or "0").split()[0]) / 1024


def peak_memory_mib(pid: int) -> float:
    """The most that was resident at any moment."""
    return int((_field(f"/proc/{pid}/status", "VmHWM") or "0").split()[0]) / 1024


def has_children(pid: int) -> bool:
    return bool(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def open_files(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def _files(directory: Path) -> list[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(directory) for name in names]


def disk_mib(directory: Path) -> float:
    blocks = 0
    for path in _files(directory):
        with contextlib.suppress(FileNotFoundError):
            blocks += path.stat().st_blocks
    return blocks * 512 / MIB


def evict_from_cache(directory: Path) -> None:
    for path in _files(directory):
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            os.fdatasync(file)  # dirty pages would stay
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
