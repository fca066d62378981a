"""What TLS costs: the same work with it and without."""

import load
import servers
from compare import Case, Entrant, compare
from results import CPU, RATE, Figures, Row
from settings import Settings


def figures(outcome: load.Outcome) -> Figures:
    return {RATE: outcome.per_second, CPU: outcome.cpu_us}


def against_plain(flags: str) -> Case:
    def case(settings: Settings) -> list[Row]:
        programs = [servers.sluice_with_tls(settings), servers.sluice(settings, name="plain")]
        return compare(settings, [Entrant(program, flags) for program in programs], figures)

    return case


TLS: dict[str, Case] = {
    f"tls-{name}": against_plain(f"--workload {name}") for name in ("batch", "busy", "large")
}
