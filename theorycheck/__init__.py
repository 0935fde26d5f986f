"""Exact checks of identifiability in linear causal models (Yang et al., NeurIPS 2022)."""

import lazy_loader

from theorycheck.core.results import Bundle, register_view

# Every use starts from a model, so it and SymPy load now, and the rest on first use.
from theorycheck.models.model import Model as Model

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# `import *` must work without the notebook extra.
__all__.remove("Editor")


def _notebook_view(result: object, pictures_apart: bool) -> list[Bundle]:
    from theorycheck.render.notebook import outputs

    return outputs(result, pictures_apart)


register_view(_notebook_view)
