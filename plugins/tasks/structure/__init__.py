"""The tasks that store structure: Smolensky's trees and functions, and Gayler's four challenges."""

from vsa_bench.plugin import hookimpl

from .challenges import Episodes, Frames, Sentence, Substitution
from .trees import Transform, Trees


@hookimpl
def vsa_tasks() -> dict[str, type]:
    challenges = {"sentence": Sentence, "frames": Frames, "substitution": Substitution, "episodes": Episodes}
    return {"tree": Trees, "transform": Transform, **challenges}
