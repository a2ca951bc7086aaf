"""Jackendoff's four challenges, with the answers of Gayler (2003)."""

from functools import lru_cache

import numpy as np

from vsa_bench import structures
from vsa_bench.plugin import Scheme, Task, Trial, Unsupported, check_memory, fitted_scheme, option


def _check_frames_fit(scheme: Scheme, count: int, fields: int) -> None:
    pair = max(scheme.binding.bytes_at_depth(1), 4 * scheme.space.real_dim)  # sums and queries are not packed
    frame = pair * pair / 4 if structures.grows(scheme) else pair
    what = f"{count:,} frames of {fields:,} fields"
    check_memory(count * (frame + 4 * fields * pair), what, "use a smaller dim or fewer items")


class Sentence(Task):
    """Hold k typed tokens, and relations between them, in one vector; the share of those facts recovered.

    Each token has a role and a symbol. Its role is bound to its type, one of M. A relation of the n-th kind binds the
    role of its first token, quoted n times, to the symbol of its second.
    """

    value_name = "share of facts recovered"
    items_name = "tokens"
    columns = ("whole",)
    default_items = 130
    default_trials = 100
    relations: int = option(160, minimum=0, maximum=10**7)
    kinds: int = option(8, minimum=1, maximum=1000)

    def check(self, scheme: Scheme) -> None:
        if self.relations > self.items * self.kinds:
            raise Unsupported(f"a token starts one relation of each kind, so {self.relations} need more items or kinds")
        check_memory(self.probes("value") * scheme.binding.bytes_at_depth(1), "the facts of this sentence")
        check_memory(8 * self.items * self.kinds, "choosing the relations", "use fewer items or kinds")

    def run(self, trial: Trial) -> dict[str, float]:
        scheme, tokens, rng = trial.scheme, self.items, trial.rng
        symbols, roles = trial.symbols(self.vocab + tokens), scheme.roles(tokens)
        kind, first = np.divmod(np.sort(rng.distinct(tokens * self.kinds, self.relations)), tokens)
        slots = scheme.stack([roles, scheme.quote(roles[first], kind + 1)]) if self.relations else roles
        facts = np.concatenate([rng.integers(self.vocab, tokens), self.vocab + rng.integers(tokens, self.relations)])
        trace = trial.stored(scheme.record(slots, symbols[facts]))
        right = trial.recall(trace, trial.codebook(symbols), roles=trial.cues(slots)).index == facts
        return {"value": float(right.mean()), "whole": float(right.all())}

    def probes(self, measure: str) -> int:
        return self.items + self.relations if measure == "value" else 1


class Frames(Task):
    """Tell a little star and a red star from one little red star, among k other objects; chance is one half.

    A trial stores both scenes, and names each by which of the two, alone, it resembles more.
    """

    value_name = "share of scenes told apart"
    items_name = "other objects"
    default_items = 3
    default_vocab = 100
    noise_targets = ("trace",)
    encoding: str = option("frames", choices=["frames", "naive"])
    """``naive`` binds each attribute to its object's kind; ``frames`` makes a frame of each object's pairs."""

    def roles_needed(self) -> int:
        return 3

    def check(self, scheme: Scheme) -> None:
        _check_frames_fit(scheme, self.items + 3, 3)

    def run(self, trial: Trial) -> float:
        scheme, words = trial.scheme, trial.symbols(3 + self.vocab)
        # A row for each object: its kind, size and colour. The stars are little, red, and both.
        objects = np.vstack([[0, 1, -1], [0, -1, 2], [0, 1, 2], 3 + trial.rng.integers(self.vocab, (self.items, 3))])
        owner, field = np.nonzero(objects >= 0)
        if self.encoding == "naive":
            owner, field = owner[field > 0], field[field > 0]
            terms = scheme.bind(words[objects[owner, field]], words[objects[owner, 0]])
        else:
            pairs = scheme.bind(scheme.roles(3)[field], words[objects[owner, field]])
            terms = structures.make_frame(scheme.superpose(pairs, groups=np.bincount(owner)))
            owner = np.arange(len(objects))
        stars = [owner < 2, owner == 2]
        readings = scheme.stack([scheme.superpose(terms[own]) for own in stars])
        scenes = trial.stored(scheme.stack([scheme.superpose(terms[own | (owner > 2)]) for own in stars]))
        return float(np.mean(scheme.similarity(scenes, readings).argmax(axis=1) == [0, 1]))

    def probes(self, measure: str) -> int:
        return 2


class Substitution(Task):
    """Replace k variables at once, by one binding; the share of their values then found under the replacements."""

    items_name = "variables"
    default_items = 5
    default_vocab = 100

    def roles_needed(self) -> int:
        return 2 * self.items

    def check(self, scheme: Scheme) -> None:
        structures.check_substitutes(scheme)

    def run(self, trial: Trial) -> float:
        scheme, words = trial.scheme, trial.symbols(self.vocab)
        old, new = scheme.roles(self.items), scheme.roles(self.items)
        values = trial.rng.integers(self.vocab, self.items)
        structure = trial.stored(scheme.record(old, words[values]))
        changed = structures.apply_substitution(structures.make_substitution(old, new), structure)
        found = trial.recall(changed, trial.codebook(words), roles=trial.cues(new))
        return np.count_nonzero(found.index == values) / self.items


@lru_cache(maxsize=64)
def _answers_to_part_of_a_role(spec: str) -> bool:
    scheme = fitted_scheme(spec, 1024)
    roles, fillers = scheme.roles(32), scheme.symbols(16)
    whole = scheme.bind(scheme.superpose(roles, groups=[2] * 16), fillers)
    return bool(scheme.similarity(scheme.unbind(roles[::2], whole), fillers, paired=True).mean() > 0.08)


class Episodes(Task):
    """Store k episodes once each in one vector, and cue each by some of its fields; the share of the rest recalled."""

    items_name = "episodes"
    default_items = 10
    default_vocab = 100
    default_trials = 100
    fields: int = option(4, minimum=2, maximum=1000)
    cued: int = option(2, minimum=1)
    """How many of an episode's fields its cue holds."""

    def roles_needed(self) -> int:
        return self.fields

    def check(self, scheme: Scheme) -> None:
        if self.cued >= self.fields:
            raise Unsupported(f"a cue of {self.cued} fields leaves none of {self.fields} to recall; lower cued")
        if self.items > self.vocab:
            raise Unsupported(f"{self.items} episodes need as many symbols, to be told apart; raise vocab")
        _check_frames_fit(scheme, self.items, self.fields)
        if not _answers_to_part_of_a_role(scheme.name):
            raise Unsupported("this binding treats similar roles as unrelated, so part of a frame cannot cue it")

    def run(self, trial: Trial) -> float:
        scheme, words, count = trial.scheme, trial.symbols(self.vocab), self.items
        roles, memory = scheme.roles(self.fields), structures.Memory(scheme)
        # No two episodes agree in a field, so every cue has one right answer.
        contents = np.stack([trial.rng.distinct(self.vocab, count) for _ in range(self.fields)], axis=1)
        field = np.tile(np.arange(self.fields), count)
        pairs = scheme.bind(roles[field], words[contents.ravel()])
        memory.store(scheme.superpose(pairs, groups=[self.fields] * count))
        memory.long_term = trial.stored(scheme.own(memory.long_term or []))
        recalled = memory.recall(trial.cues(scheme.superpose(pairs[field < self.cued], groups=[self.cued] * count)))
        episode, asked = np.divmod(np.flatnonzero(field >= self.cued), self.fields)
        found = scheme.cleanup(scheme.unbind(roles[asked], recalled[episode]), trial.codebook(words))
        return float(np.mean(found.index == contents[episode, asked]))

    def probes(self, measure: str) -> int:
        return self.items * (self.fields - self.cued)
