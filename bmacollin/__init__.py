"""Bayesian model averaging under multicollinearity."""

# Names are imported on first use, from the list in __init__.pyi. The command line then starts
# at once, and a notebook depends only on the modules that it uses.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
