from .optimality.demotion import rank as rank, typology as typology
from .optimality.evaluation import evaluate as evaluate, ranking_weights as ranking_weights, winners as winners
from .optimality.maxent import fit as fit
from .optimality.tableau import Tableau as Tableau, Tableaux as Tableaux
from .optimality.tableau_files import read_tableaux as read_tableaux
from .optimality.tableau_network import anneal_tableaux as anneal_tableaux, tableau_grammar as tableau_grammar
from .rewriting.derivation_grid import DerivationGrid as DerivationGrid
from .rewriting.guessing import guess_parse as guess_parse
from .rewriting.normal_form import NormalForm as NormalForm
from .rewriting.parsing import Parse as Parse, parse as parse
from .rewriting.rules import RewriteGrammar as RewriteGrammar, read_grammar as read_grammar
from .rewriting.sentences import (
    has_sentences as has_sentences,
    random_grammar as random_grammar,
    random_sentence as random_sentence,
)
