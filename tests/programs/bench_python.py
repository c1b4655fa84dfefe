# SPDX-License-Identifier: BSD-3-Clause
"""bench_python.py SEED: keeps Python and its standard library at work on new random data."""
import collections
import difflib
import fractions
import heapq
import random
import re
import sys
import textwrap


def sentence(words: int) -> str:
    return " ".join(
        "".join(random.choices("etaoinshr", k=random.randint(2, 7))) for _ in range(words)
    )


def work() -> int:
    text = sentence(40)
    common = collections.Counter(re.findall(r"\b\w{3}", text)).most_common(5)
    lines = textwrap.wrap(text, random.randint(20, 60))
    likeness = difflib.SequenceMatcher(None, lines[0], lines[1]).ratio()
    total = sum(fractions.Fraction(1, random.randint(1, 99)) for _ in range(10))
    least = heapq.nsmallest(3, (random.gauss(0, 1) for _ in range(30)))
    return len(f"{common} {likeness:.3f} {total} {least}")


random.seed(int(sys.argv[1]))
while True:
    work()
