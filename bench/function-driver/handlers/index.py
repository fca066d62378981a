import time

delays: list[float] = []


def empty(event: object, context: object) -> None:
    pass


def timing(event: dict[str, list[dict[str, str]]], context: object) -> list[float] | None:
    """Notes how old each message is, in ms, and hands the notes to a direct invocation."""
    now = time.monotonic_ns()
    if "Records" not in event:
        noted, delays[:] = delays[:], []
        return noted
    delays.extend((now - int(record["body"])) / 1e6 for record in event["Records"])
    return None
