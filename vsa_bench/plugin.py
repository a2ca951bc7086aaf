"""What plugins build on. docs/plugin-api.md lists these names, and the others that are public."""

from vsa_bench.algebra.cleanup import Cleanup as Cleanup
from vsa_bench.algebra.noise import Noise as Noise, is_bits as is_bits
from vsa_bench.algebra.operations import Binding as Binding, Quotation as Quotation, Superposition as Superposition
from vsa_bench.algebra.options import Configurable as Configurable, option as option, split_spec as split_spec
from vsa_bench.algebra.overrides import shortcut as shortcut
from vsa_bench.algebra.rows import (
    Bits as Bits,
    Dense as Dense,
    Integers as Integers,
    Packed as Packed,
    Rows as Rows,
    checked_values as checked_values,
)
from vsa_bench.algebra.scheme import MAX_POSITIONS as MAX_POSITIONS, Scheme as Scheme
from vsa_bench.algebra.search import Found as Found
from vsa_bench.algebra.signs import BitSpace as BitSpace, SignSpace as SignSpace
from vsa_bench.algebra.space import Space as Space
from vsa_bench.algebra.stream import Stream as Stream
from vsa_bench.algebra.task import Result as Result, Task as Task, Trial as Trial
from vsa_bench.algebra.trace_map import Encoding as Encoding
from vsa_bench.algebra.vector import Vector as Vector
from vsa_bench.checks import whole_number as whole_number
from vsa_bench.errors import (
    TooLarge as TooLarge,
    Unsupported as Unsupported,
    VsaError as VsaError,
    check_memory as check_memory,
    describe_bytes as describe_bytes,
    unknown_name as unknown_name,
)
from vsa_bench.experiments import intervals as intervals, theory as theory, working_set as working_set
from vsa_bench.files import FilePath as FilePath, read_text as read_text
from vsa_bench.host.assembly import example_scheme as example_scheme, fitted_scheme as fitted_scheme
from vsa_bench.host.hooks import API_VERSION as API_VERSION, Recipe as Recipe, hookimpl as hookimpl
from vsa_bench.learn.parts import Encoder as Encoder, Learner as Learner
