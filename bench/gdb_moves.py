# SPDX-License-Identifier: BSD-3-Clause
"""Times gdb's commands on a trace. gdb runs this once it is connected; see docs/performance.md."""
import random
import re
import statistics
import time

import gdb

PLACES = 201


def timed(command):
    start = time.perf_counter()
    gdb.execute(command, to_string=True)
    return time.perf_counter() - start


def go_to(place):
    return timed(f"monitor goto {place}") + timed("stepi")


def report(what, seconds):
    print(f"figure: {what}: {1000 * statistics.median(seconds):.1f} ms at the median, "
          f"{1000 * max(seconds):.1f} at worst")


gdb.execute("monitor gaps pass")
where = gdb.execute("monitor where", to_string=True)
length = int(re.search(r"(?:of|all) (\d+)", where).group(1))
random.seed(1)
times = {"goto": [], "reverse-stepi": [], "reverse-step": []}
for _ in range(PLACES):
    times["goto"].append(go_to(random.randrange(length)))
    times["reverse-stepi"].append(timed("reverse-stepi"))
    if gdb.selected_frame().find_sal().symtab:
        times["reverse-step"].append(timed("reverse-step"))
for command, seconds in times.items():
    if seconds:
        report(command, seconds)

gdb.execute("break abort", to_string=True)  # which never runs
runs = []
for _ in range(3):
    go_to("end")
    runs.append(timed("reverse-continue"))
print(f"figure: reverse-continue over {length} instructions: {min(runs):.2f} s")
