"""What would BMA say, on average, if this were the truth?"""

# Names are imported on first use, from the list in __init__.pyi, so only a plot loads matplotlib.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
