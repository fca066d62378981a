"""What the command line chose, and the one kind of failure."""

from dataclasses import dataclass
from pathlib import Path


class BenchError(Exception):
    """A measurement could not be made. The text says why."""


@dataclass(frozen=True)
class Settings:
    build: Path
    directory: Path
    runs: int
    seconds: int
    warm_up: int
    messages: int
    soak: int
    max_memory: int
    max_disk: int
    peers: dict[str, list[str]]
    query_only: list[str]
    without: list[str]
