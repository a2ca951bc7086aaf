"""Everything that a plugin needs, beside `vsa_bench.kernels`. The bundled plugins use nothing else."""

from vsa_bench.algebra.cleanup import Cleanup, Found
from vsa_bench.algebra.encoding import Encoding
from vsa_bench.algebra.noise import Noise, is_bits
from vsa_bench.algebra.operations import Binding, Quotation, Superposition
from vsa_bench.algebra.options import Configurable, option
from vsa_bench.algebra.overrides import shortcut
from vsa_bench.algebra.rows import Bits, Dense, Integers, Packed, Rows, checked_values
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.signs import BitSpace, SignSpace
from vsa_bench.algebra.space import Space
from vsa_bench.algebra.stream import Stream
from vsa_bench.algebra.task import Task, Trial
from vsa_bench.algebra.vector import Vector
from vsa_bench.errors import Unsupported, VsaError, check_memory
from vsa_bench.host.hooks import API_VERSION, Recipe, hookimpl

__all__ = [
    "API_VERSION",
    "Binding",
    "BitSpace",
    "Bits",
    "Cleanup",
    "Configurable",
    "Dense",
    "Encoding",
    "Found",
    "Integers",
    "Noise",
    "Packed",
    "Quotation",
    "Recipe",
    "Rows",
    "Scheme",
    "SignSpace",
    "Space",
    "Stream",
    "Superposition",
    "Task",
    "Trial",
    "Unsupported",
    "Vector",
    "VsaError",
    "check_memory",
    "checked_values",
    "hookimpl",
    "is_bits",
    "option",
    "shortcut",
]
