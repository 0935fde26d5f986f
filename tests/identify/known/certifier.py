"""The certifier of Tramontano et al. (ICML 2024), from the folder that THEORYCHECK_OUTSIDE names."""

import importlib
import os
import sys
from pathlib import Path
from unittest.mock import MagicMock


def load_certifier():
    if not (outside := os.environ.get("THEORYCHECK_OUTSIDE")):
        raise SystemExit("set THEORYCHECK_OUTSIDE to the folder that holds peers/tramontano")
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(outside) / "peers" / "tramontano"))
    # Its file imports these for plots and experiments, which the certifier does not use.
    unused = [
        "matplotlib",
        "matplotlib.pyplot",
        "matplotlib.patches",
        "multiprocess",
        "pandas",
        "Helpers.utils",
    ]
    stand_ins = {name: MagicMock() for name in unused if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        return importlib.import_module("cert_utils").check_pair_tce_id
    finally:
        sys.path.pop(0)
        for name in stand_ins:
            del sys.modules[name]
