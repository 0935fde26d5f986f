import subprocess
import sys

import theorycheck as tc


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, theorycheck as tc; tc.Model; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    heavy = {"numpy", "scipy", "matplotlib", "pygraphviz", "IPython", "ipykernel", "pandas", "joblib", "rich"}
    assert "sympy" in loaded.split() and not heavy & set(loaded.split())


def test_every_public_name_resolves_and_is_documented():
    for name in tc.__all__:
        assert getattr(tc, name).__name__ == name and getattr(tc, name).__doc__
