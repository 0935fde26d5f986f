"""Tests that run another program."""

import os
import shutil

import pytest


def needs(*programs):
    """Skip a test where a program is missing, except in CI, where the test then fails."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(
        bool(missing) and not os.environ.get("CI"), reason=f"needs {', '.join(missing)}"
    )
