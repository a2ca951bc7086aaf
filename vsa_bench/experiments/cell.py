"""One cell of a grid: a task, a scheme, a size, a load and noise, checked and made ready to run."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

from vsa_bench.algebra.noise import SIMILARITY
from vsa_bench.algebra.options import refuse_unknown, split_spec
from vsa_bench.algebra.scheme import Scheme
from vsa_bench.algebra.stream import derive
from vsa_bench.algebra.task import Result, Task
from vsa_bench.checks import whole_number
from vsa_bench.errors import MAX_DIM, Unsupported, VsaError
from vsa_bench.experiments import spelling, theory
from vsa_bench.experiments.own_vectors import read_vectors
from vsa_bench.experiments.results import plain
from vsa_bench.experiments.working_set import TrialTooLarge
from vsa_bench.host import assembly
from vsa_bench.host.noise_strings import NO_NOISE, noise_string, parse_noise
from vsa_bench.host.registry import registry
from vsa_bench.returns import returned

ANY_SCHEME = "any"
MAX_TRIALS = 10**8
MAX_COUNT = 10**8


@dataclass(frozen=True)
class Cell:
    """Sizes left as None take the task's defaults."""

    task: str
    scheme: str
    dim: int = assembly.DEFAULT_DIM
    items: int | None = None
    vocab: int | None = None
    noise: str = NO_NOISE
    trials: int | None = None
    seed: int = 0
    correlation: float = 0.0
    codebook: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def make_task(self) -> Task:
        """The task, once everything that does not depend on the scheme is known to be valid."""
        name, inline = split_spec(self.task, "task")
        kind, given = registry().find("task", name), inline | self.options
        refuse_unknown(given, kind.options, name)
        whole_number(self.dim, "dim", 1, MAX_DIM)
        whole_number(self.seed, "seed")
        if not 0 <= self.correlation < 1:
            raise VsaError(f"correlation must be at least 0 and below 1, not {self.correlation}")
        if self.correlation and self.codebook:
            raise VsaError("give a correlation or a codebook, not both")
        if (self.correlation or self.codebook) and not kind.draws_symbols:
            raise VsaError(f"the task {name!r} takes no correlation or codebook")
        vectors = read_vectors(self.codebook) if self.codebook else None
        vocab = kind.default_vocab if vectors is None else len(vectors)
        task = kind(
            whole_number(kind.default_items if self.items is None else self.items, "items", 1, MAX_COUNT),
            whole_number(vocab if self.vocab is None else self.vocab, "vocab", 1, MAX_COUNT),
            parse_noise(self.noise),
            self.correlation,
            vectors,
            **kind.settings_from(given),
        )
        for key in ("items", "vocab"):
            if getattr(self, key) not in (None, getattr(task, key)):
                raise VsaError(f"here the task {name!r} sets {key} itself, to {getattr(task, key):,}; leave it out")
        for step in task.noise:
            if step.target not in kind.noise_targets:
                raise VsaError(f"the task {name!r} has no {step.target} for {step.name} noise to act on")
        self.trial_count(task)
        returned(task.roles_needed, task.roles_needed(), Integral, "a whole number")
        return task

    def setting(self) -> dict[str, Any]:
        """All that the cell asks, in a form that is the same however it was spelt, and whatever was left out."""
        task = self.make_task()
        options = {name: getattr(task, name) for name in task.options}
        return {
            "task": split_spec(self.task, "task")[0],
            "scheme": spelling.of_scheme(self.scheme),
            "dim": int(self.dim),
            "items": task.items,
            "vocab": task.vocab,
            "noise": noise_string(spelling.of_noise(self.noise)),
            "trials": self.trial_count(task),
            "seed": int(self.seed),
            "correlation": self.correlation + 0.0,
            "codebook": self.codebook,
            "options": {
                name: spelling.of_option(name, each) for name, each in options.items() if name not in task.input_options
            },
        } | {name: options[name] for name in task.input_options}

    def trial_count(self, task: Task) -> int:
        return whole_number(task.default_trials if self.trials is None else self.trials, "trials", 1, MAX_TRIALS)

    def shape(self, task: Task, dim: int) -> dict[str, Any]:
        """For open keys: the options that the scheme's space chooses at this size, and the user has not."""
        if (keys := task.open_keys()) is None:
            return {}
        space = assembly.blueprint(self.scheme).choices[0]
        if not space.part.shape_for(1, task.items, keys, task.vocab, 1.0):
            return {}
        noisy, example = copy(task), assembly.example_scheme(self.scheme)
        noisy.noise = tuple(step for step in parse_noise(self.noise, example) if step.target == "trace")
        kept = theory.similarity_kept(noisy, example)
        shape = space.part.shape_for(dim, task.items, keys, task.vocab, 1.0 if kept is None else kept)
        return {key: value for key, value in shape.items() if space.settings[key] == space.part.options[key].default}

    def _shaped(self, task: Task, dim: int) -> str:
        return self.scheme + "".join(f":{key}={value}" for key, value in self.shape(task, dim).items())

    def example_scheme(self, task: Task) -> Scheme:
        """The scheme at some valid size."""
        return assembly.example_scheme(self._shaped(task, 1), task.roles_needed())

    def smallest_dim(self, task: Task) -> int:
        return assembly.blueprint(self._shaped(task, 1), task.roles_needed()).valid_dim(1, 1) or MAX_DIM

    def prepare(self, any_size: bool = False) -> tuple[Task, Scheme]:
        """Raises `Unsupported` if this scheme cannot do the task, and `VsaError` for any other mistake.

        With ``any_size``, a trial need not fit in memory, as for theory.
        """
        task = self.make_task()
        scheme = assembly.fitted_scheme(self._shaped(task, self.dim), self.dim, roles=task.roles_needed())
        task.noise = parse_noise(self.noise, scheme)
        for step in task.noise:
            if step.target == SIMILARITY and not scheme.decoder.plain_nearest:
                raise Unsupported(
                    f"{step.name} is defined for the plain cleanup 'nearest', which reads only similarities"
                )
        with suppress(*[TrialTooLarge] * any_size):
            task.check(scheme)
        return task, scheme

    def key(self, task: Task, scheme: Scheme, purpose: object) -> int:
        """The seed of trial 0. Cleanups of one scheme see the same traces, and all else is independent."""
        load = (split_spec(self.task, "task")[0], task.items, task.vocab, spelling.of_noise(self.noise))
        return derive(int(self.seed), purpose, load, scheme.blueprint.algebra, scheme.dim)

    def blank_row(self) -> Result:
        """The row for this cell before it has a result."""
        task = self.make_task()
        name, inline = split_spec(self.task, "task")
        row: Result = {"task": name, "scheme": ANY_SCHEME if task.ignores_scheme() else self.scheme}
        row |= {"dim": int(self.dim), "items": task.items, "vocab": task.vocab, "noise": self.noise, "trials": 0}
        row |= dict.fromkeys(["value", "low", "high", "theory", "bytes", "codebook_bytes", "role_bytes", "total_bytes"])
        row["seconds"] = None
        row |= {"status": "not run", "reason": None, "seed": int(self.seed), "asked_dim": int(self.dim)}
        row |= {key: plain(getattr(task, key)) for key in inline | self.options}
        row |= {key: getattr(self, key) for key in ("correlation", "codebook") if getattr(self, key)}
        # Rows get shared, so they name files without the user's folders.
        return row | {key: Path(str(row[key])).name for key in ("codebook", *task.input_options) if row.get(key)}
