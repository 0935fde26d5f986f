"""The cost of `import theorycheck` over that of `import sympy, networkx`, each in a new process."""

import subprocess
import sys

RUNS = 15


def seconds(modules):
    script = f"import time; start = time.process_time(); import {modules}; print(time.process_time() - start)"
    return float(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)


if __name__ == "__main__":
    pairs = [(seconds("theorycheck"), seconds("sympy, networkx")) for _ in range(RUNS)]
    ours, baseline = map(min, zip(*pairs, strict=True))
    print(f"{ours:.3f} s against {baseline:.3f} s: ratio {ours / baseline:.2f}, want at most 1.5")
    raise SystemExit(int(ours > 1.5 * baseline))
