from .brackets import read_tree as read_tree, read_treebank as read_treebank, write_tree as write_tree
from .codec import TreeCodec as TreeCodec, grows as grows
from .expressions import read_function as read_function
from .frames import (
    Memory as Memory,
    apply_substitution as apply_substitution,
    check_substitutes as check_substitutes,
    make_frame as make_frame,
    make_substitution as make_substitution,
    open_frame as open_frame,
)
from .functions import (
    INPUT as INPUT,
    TreeFunction as TreeFunction,
    cons as cons,
    cons0 as cons0,
    cons1 as cons1,
    ex0 as ex0,
    ex1 as ex1,
    ex_root as ex_root,
    map_symbols as map_symbols,
)
from .generate import (
    check_shape as check_shape,
    depths_for as depths_for,
    random_function as random_function,
    random_tree as random_tree,
)
from .linear_maps import LinearMap as LinearMap
from .records import RecordCodec as RecordCodec, StringCodec as StringCodec
from .relations import (
    FROM_LEFT as FROM_LEFT,
    FROM_RIGHT as FROM_RIGHT,
    OCCURS as OCCURS,
    Format as Format,
    FormatCodec as FormatCodec,
    Relation as Relation,
)
from .tensor_trees import TensorTrees as TensorTrees
from .tree_codecs import Transformed as Transformed, transform as transform, tree_codec as tree_codec
from .trees import MAX_DEPTH as MAX_DEPTH, MAX_NODES as MAX_NODES, Tree as Tree
