from .batches import Batch as Batch, LaneBatch as LaneBatch, Moments as Moments, Step as Step
from .component import Component as Component
from .constraints import ConstrainedGrammar as ConstrainedGrammar
from .dynamics import Drift as Drift, Dynamics as Dynamics, find_dynamics as find_dynamics
from .engine import anneal as anneal, quantize as quantize
from .faithfulness import faithful as faithful
from .grammar import HarmonicGrammar as HarmonicGrammar
from .landscape import Landscape as Landscape
from .media import Medium as Medium
from .network import LinearAssociator as LinearAssociator, Network as Network
from .outcomes import Annealed as Annealed, Outcome as Outcome, Proof as Proof, Trace as Trace
from .preparation import as_grammar as as_grammar, describe_threshold as describe_threshold
from .problems import optimum as optimum, random_grammar as random_grammar
from .realization import Realization as Realization, realize as realize
from .sampling import Sampled as Sampled, sample as sample
from .schedules import through as through
from .simulation import Simulation as Simulation
from .units import Units as Units
