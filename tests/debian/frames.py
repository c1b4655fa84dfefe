# SPDX-License-Identifier: BSD-3-Clause
"""For gdb: turns the file "addresses", of "COUNT ADDRESS", into "COUNT INLINED... FUNCTION"."""
import collections

import gdb


def frames_at(address):
    names = []
    block = gdb.block_for_pc(address)
    while block:
        if block.function:
            names.append(block.function.name)
        block = block.superblock
    return names


counts = collections.Counter()
with open("addresses") as lines:
    for line in lines:
        count, address = map(int, line.split())
        frames = frames_at(address)
        # The compiler's helpers have several names each, and are in the libraries too.
        if frames and not frames[-1].startswith("_"):
            counts[" ".join(frames)] += count
for frames, count in counts.items():
    print(count, frames)
