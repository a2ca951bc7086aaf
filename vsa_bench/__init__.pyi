from . import grammar as grammar, harmony as harmony, learn as learn, structures as structures
from .algebra.codebook import Codebook as Codebook
from .algebra.scheme import Scheme as Scheme
from .algebra.search import Found as Found
from .algebra.vector import Vector as Vector
from .errors import TooLarge as TooLarge, Unsupported as Unsupported, VsaError as VsaError
from .experiments.grid import measure as measure, size as size
from .experiments.limits import limit as limit
from .experiments.results import Results as Results
from .grammar.optimality.tableau_files import read_tableaux as read_tableaux
from .grammar.rewriting.parsing import parse as parse
from .grammar.rewriting.rules import read_grammar as read_grammar
from .harmony.engine import anneal as anneal
from .harmony.error_rate import Overlap as Overlap, error_rate as error_rate
from .harmony.grammar import HarmonicGrammar as HarmonicGrammar
from .harmony.realization import realize as realize
from .harmony.sampling import sample as sample
from .host.assembly import scheme as scheme
from .host.conformance import check as check, parametrize_with_laws as parametrize_with_laws
from .host.registry import register as register, unregister as unregister
from .loading import load as load
from .report.assembled import Report as Report
from .running import redraw as redraw, run as run
from .structures.brackets import read_tree as read_tree
from .structures.encoders import (
    CircularEncoder as CircularEncoder,
    FractionalPowerEncoder as FractionalPowerEncoder,
    LevelEncoder as LevelEncoder,
    NgramEncoder as NgramEncoder,
    RecordEncoder as RecordEncoder,
)
from .structures.resonator import Resonator as Resonator
from .structures.tree_codecs import transform as transform, tree_codec as tree_codec
from .structures.trees import Tree as Tree

__version__: str
