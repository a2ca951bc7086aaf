from .baseline import linear_hits as linear_hits
from .estimator import Classifier as Classifier
from .model import TrainedModel as TrainedModel
from .parts import find_learner as find_learner
from .samples import Samples as Samples
from .search import climb as climb
from .tables import (
    Table as Table,
    as_file as as_file,
    example_table as example_table,
    read_table as read_table,
)
from .training import Trainer as Trainer, roles_for as roles_for, suited_to_long_sums as suited_to_long_sums
