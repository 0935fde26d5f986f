"""The census against nauty, on two workers, and at 8 variables.

    python benchmarks/census.py nauty      # about 10 s; needs Debian's nauty
    python benchmarks/census.py workers    # about a minute; needs two idle cores

Each run is a fresh process, timed with its start-up. The exit code is 1 if a target is missed.
"""

import argparse
import json
import resource
import shlex
import shutil
import subprocess
import sys
import time

CENSUS = (
    "import json, sys; from theorycheck import census;"
    "c = census(int(sys.argv[1]), 'me-all', workers=int(sys.argv[2]));"
    "print(json.dumps([c.total, c.unique_aog, c.unique_dog]))"
)


def plain_test(lines):
    """The baseline: Definitions 4 and 6 on bitmasks, for each line of `directg -T`."""
    total = unique_aog = unique_dog = 0
    for line in lines:
        size, _, *ends = map(int, line.split())
        parents = [0] * size
        inner = 0
        for parent, child in zip(ends[::2], ends[1::2], strict=True):
            parents[child] |= 1 << parent
            inner |= 1 << parent
        lineage = [mask | 1 << vertex for vertex, mask in enumerate(parents)]
        for middle in range(size):
            if inner >> middle & 1:
                above = lineage[middle]
                lineage = [mask | above if mask >> middle & 1 else mask for mask in lineage]
        aog = dog = False
        for leaf, mask in enumerate(parents):
            if inner >> leaf & 1:
                continue
            for centre in range(size):
                if mask >> centre & 1 and not mask & ~lineage[centre]:
                    aog = True
                    if not dog and not mask & ~(parents[centre] | 1 << centre):
                        dog = not any(other >> centre & 1 and mask & ~other for other in parents)
        total += 1
        unique_aog += not aog
        unique_dog += not dog
    return [total, unique_aog, unique_dog]


def timed(command):
    """The counts that a command prints, with its wall and CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    counts = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return counts, wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def census(size, workers):
    return timed([sys.executable, "-c", CENSUS, str(size), str(workers)])


def against_nauty():
    geng, directg = (shutil.which(f"nauty-{name}") or shutil.which(name) for name in ("geng", "directg"))
    if not geng or not directg:
        sys.exit("this benchmark needs nauty: apt-get install nauty")
    stages = [[geng, "-q", "7"], [directg, "-q", "-a", "-T"], [sys.executable, __file__, "plain-test"]]
    theirs, their_wall, their_cpu = timed(["sh", "-c", " | ".join(map(shlex.join, stages))])
    ours, wall, cpu = census(7, 1)
    print(f"nauty and a plain test: {theirs} in {their_wall:.2f} s ({their_cpu:.2f} s of CPU)")
    print(f"census on one worker:   {ours} in {wall:.2f} s ({cpu:.2f} s of CPU)")
    print(f"ratio {wall / their_wall:.2f} ({cpu / their_cpu:.2f} in CPU time); target: at most 3")
    return ours == theirs and wall <= 3 * their_wall


def on_two_workers():
    alone, one, _ = census(8, 1)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    shared, two, _ = census(8, 2)
    print(f"8 variables, one worker:  {alone} in {one:.1f} s and {peak:.0f} MiB; target: under 2 GB")
    print(f"8 variables, two workers: {shared} in {two:.1f} s")
    print(f"speed-up {one / two:.2f}; target: at least 1.6")
    return alone == shared and alone[0] == 20_286_025 and peak * 2**20 < 2e9 and one >= 1.6 * two


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["nauty", "workers", "plain-test"])
    part = parser.parse_args().part
    if part == "plain-test":
        print(json.dumps(plain_test(sys.stdin)))
    else:
        sys.exit(0 if {"nauty": against_nauty, "workers": on_two_workers}[part]() else 1)
