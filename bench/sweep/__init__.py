"""Times all that users call, on a usual server and on one ten times as full, and ranks it worst first.

CPU / due is a step's CPU time at ten times, over that of a trivial step plus an allowance for its bytes and
items. Growth / job's is that figure over the same at the usual size. Each figure is the least of its runs.
"""

from compare import Case
from sweep import actions, commands, pages
from sweep.meter import ranking

SWEEP: dict[str, Case] = {
    "sweep-actions": ranking(actions.tour, actions.TRIVIAL),
    "sweep-commands": ranking(commands.tour, commands.TRIVIAL),
    "sweep-life": ranking(commands.life, commands.TRIVIAL, watch=False),
    "sweep-reset": ranking(commands.reset, commands.TRIVIAL, "--memory", watch=False),
    "sweep-console": ranking(pages.tour, pages.TRIVIAL),
}
