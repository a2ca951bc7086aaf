"""Which Vector Symbolic Architecture to use, at what size and under what noise."""

import lazy_loader

__version__ = "0.3.0"

# Names load at first use (see __init__.pyi), so that `vsa-bench --help` never waits for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
