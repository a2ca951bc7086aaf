"""numba loops: arrays in, arrays out.

Write ``from vsa_bench import kernels`` and call ``kernels.bits.pack(...)``: each module, and numba with it,
is imported at its first use, so that listing plugins stays fast.
"""

import pkgutil

import lazy_loader

# glibc gives freed memory back to the system until it has seen a larger block freed (see mallopt(3)), and loops over
# arrays of a megabyte then spend a quarter of their time on fresh pages. This block is never touched.
bytes(31 << 20)

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, [found.name for found in pkgutil.iter_modules(__path__)])
