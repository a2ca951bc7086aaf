"""What each column of a sheet of tableaux holds: frequencies, violations, or a result worked out from them.

Headings alone cannot tell, since Harmony, H and P name constraints too. Where the cells do not settle it either,
the sheet is refused.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import scipy

from vsa_bench.errors import VsaError
from vsa_bench.grammar.optimality.sheets import cell_number


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_REMARKS = _set("note notes comment comments remark remarks gloss")
_COUNTS = _set("freq freqs frequency frequencies häufigkeit anzahl fréquence frecuencia frequenza frequência")
_FREQUENCIES = _COUNTS | _set(
    "count counts token tokens winner winners optimal optimum observed observations "
    "prob probs probability probabilities proportion proportions percent percentage %"
)
_PERHAPS_FREQUENCIES = _set("p n obs prop opt win wins")
_RESULTS = _set(
    "eh eharmony hscore score scores penalty maxent predicted prediction predictions expected fitted "
    "likelihood loglik logp logprob residual error trial weighted ^"
)
_PERHAPS_SHARES = _PERHAPS_FREQUENCIES | _set("pr pred exp")
_PERHAPS_RESULTS = _PERHAPS_SHARES | _set("h harmony harmonies total sum cost z log ln ll err diff difference")
_FILLERS = _set(
    "e x y of the to in is id no number type raw corpus relative model value hg neg negative abs squared "
    "ur sr input output candidate cand violations"
)
_LEAST_TOKENS = 30
"""No count of violations comes near this and is also ten times every other."""
_ROWS_FITTED = 2000


@dataclass(frozen=True)
class _Heading:
    name: str

    @cached_property
    def words(self) -> frozenset[str]:
        """None for a name such as *Obs, which only a constraint has."""
        known = _FREQUENCIES | _RESULTS | _PERHAPS_RESULTS
        words = (
            piece.lower()
            for word in re.findall(r"[^\W_]+|[%^]", "" if self.name.startswith("*") else self.name)
            for piece in ([word] if word.lower() in known else re.split(r"(?<=[a-z])(?=[A-Z])", word))
        )
        return frozenset(word for word in words if not word.isdecimal())

    def says(self, words: frozenset[str], beside: frozenset[str] = frozenset()) -> bool:
        """Whether it has one of these words, and none of another kind."""
        return bool(self.words & words) and self.words <= words | beside | _FILLERS

    @property
    def is_frequency(self) -> bool:
        said = self.says(_FREQUENCIES, _PERHAPS_FREQUENCIES) or bool(self.words & _COUNTS)
        return said and not self.words & (_RESULTS | {"pred", "exp", "log", "model"})

    @property
    def is_result(self) -> bool:
        certain, perhaps = _RESULTS | _FREQUENCIES, _PERHAPS_RESULTS
        paired = len(self.words) > 1 and self.says(_set("pred exp log ln"), perhaps)
        return paired or self.says(certain, perhaps)

    @property
    def hints_at_result(self) -> bool:
        return bool(self.words & (_RESULTS | _FREQUENCIES | _PERHAPS_RESULTS))


class Columns:
    """The columns beside the candidates. ``rows`` has a candidate's cells for each (input, candidate) of ``owners``.

    Columns that are ``insisted`` on hold violations, whatever they look like.
    """

    def __init__(
        self, header: list[str], rows: list[list[str]], owners: Sequence[tuple[str, str]], insisted: Collection[int]
    ) -> None:
        self._header, self._owners, self._insisted = header, owners, insisted
        self._cells = dict(enumerate(itertools.zip_longest(*rows, fillvalue="")))
        self._heading = cache(lambda column: _Heading(header[column] if column < len(header) else ""))
        self._number = cache(lambda text: math.nan if isinstance(found := cell_number(text, True), str) else found)
        self._values = cache(lambda column: np.array(list(map(self._number, self._texts(column))), float))
        self._distinct_texts = cache(lambda column: set(self._texts(column)))
        self._distinct = cache(lambda column: np.array(list(map(self._number, self._distinct_texts(column))), float))

    def _texts(self, column: int) -> tuple[str, ...]:
        return self._cells.get(column) or ("",) * len(self._owners)

    def _has_stars(self, column: int) -> bool:
        return any(re.search("[*∗＊]", text) for text in self._distinct_texts(column))

    def _largest(self, columns: Sequence[int]) -> float:
        return max((np.nanmax(np.abs(self._distinct(column)), initial=0) for column in columns), default=0)

    def _is_whole(self, column: int) -> bool:
        return bool((self._distinct(column) % 1 == 0).all())

    def _like_counts(self, column: int, marks: list[int]) -> bool:
        """Whole numbers, of a sign that other marks have."""
        own, theirs = self._signs(column), set().union(*map(self._signs, marks))
        return self._is_whole(column) and bool(own & theirs or not (own and theirs))

    def _counts_up(self, column: int) -> bool:
        """As the numbers of rows or items do."""
        return self._largest([column]) > 1 and bool((np.diff(self._values(column)) >= 0).all())

    def _signs(self, column: int) -> set[float]:
        return set(np.sign(self._distinct(column))) - {0}

    @cached_property
    def _inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The number of each row's input, and how many tableaux each input heads."""
        repeats: dict[str, int] = {}
        for (given, _), count in Counter(self._owners).items():
            repeats[given] = max(count, repeats.get(given, 0))
        numbers = {given: number for number, given in enumerate(repeats)}
        return np.array([numbers[given] for given, _ in self._owners], int), np.array(list(repeats.values()))

    def _are_shares(self, column: int) -> bool:
        """Whether each tableau's cells add up to 1."""
        (inputs, repeats), values = self._inputs, self._values(column)
        return bool((values >= 0).all()) and np.allclose(np.bincount(inputs, values), repeats, rtol=0.025)

    def _is_weighted_sum(self, values: np.ndarray, marks: list[int], tolerance: float) -> bool:
        """Whether some weights give these values, or their negatives, as Harmonies."""
        if not (marks and np.isfinite(values).all() and values[:_ROWS_FITTED].any()):
            return False
        table = np.nan_to_num(np.stack([self._values(column)[:_ROWS_FITTED] for column in marks], axis=1))
        aims = values[:_ROWS_FITTED], -values[:_ROWS_FITTED]
        misses = (scipy.optimize.nnls(table, aim, maxiter=100 * len(marks))[1] for aim in aims)
        return bool(min(misses) <= tolerance * np.linalg.norm(aims[0]))

    def _is_worked_out(self, column: int, marks: list[int]) -> bool:
        """Whether it holds probabilities, Harmonies or their exponentials, to within rounding."""
        values = self._values(column)
        forms = [values, np.log(values)] if (values > 0).all() else [values]
        return self._are_shares(column) or any(self._is_weighted_sum(form, marks, 0.03) for form in forms)

    def _doubt(self, column: int, other: str, way_out: str) -> VsaError:
        name = self._heading(column).name
        return VsaError(
            f"column {column + 1}, {name!r}, could hold {other} or a constraint's violations. {way_out}; "
            f"if it is a constraint, say so with --constraint {name!r}, or constraints=[{name!r}] in Python"
        )

    def named(self, taken: Collection[int]) -> list[int]:
        """The columns with a heading, but for remarks and those ``taken``."""
        return [
            column
            for column, name in enumerate(self._header)
            if name and column not in taken and (name.lower() not in _REMARKS or column in self._insisted)
        ]

    def holds_text(self, column: int) -> bool:
        return bool(np.isnan(self._distinct(column)).any())

    def _like_frequencies(self, column: int, columns: list[int]) -> bool:
        """Shares of each tableau, a 1 on each winner where violations are asterisks, or counts of tokens."""
        others = [each for each in columns if each != column and not self._heading(each).hints_at_result]
        if self._are_shares(column) and (not self._is_whole(column) or any(map(self._has_stars, others))):
            return all(map(self._is_whole, others))
        return bool(others) and self._largest([column]) >= max(_LEAST_TOKENS, 10 * self._largest(others))

    def frequency(self, leading: Collection[int]) -> int | None:
        """The column of frequencies, if there is one. Most layouts have it right after the ``leading`` columns."""
        columns, usual = self.named(leading), max(leading) + 1
        while usual not in columns and self._heading(usual).name:
            usual += 1
        unheaded = usual not in columns
        if unheaded and any(self._texts(usual)):
            return usual
        free = [column for column in columns if column not in self._insisted]
        # A probability that follows a Harmony is the model's.
        results = (each for each in free if self._heading(each).says(_RESULTS | {"h", "harmony"}, _PERHAPS_RESULTS))
        end = next((each for each in results if not self._has_stars(each)), math.inf)
        headed = [each for each in free if self._heading(each).is_frequency]
        headed = [each for each in headed if each < end or not self._heading(each).words & {"prob", "probability"}]
        if headed:
            return min(headed, key=lambda column: not self._heading(column).words & _COUNTS)
        if unheaded:
            return usual
        hinted = [each for each in free if each < end and self._heading(each).says(_PERHAPS_FREQUENCIES)]
        first = [usual] * (usual in free and not self._heading(usual).is_result)
        possible = [each for each in dict.fromkeys(first + hinted) if not self._has_stars(each)]
        for column in possible:
            if self._like_frequencies(column, columns):
                return column
        if possible:
            raise self._doubt(possible[0], "frequencies", "If frequencies, head it 'frequency'")
        return None

    def constraints(self, taken: Collection[int], candidates: int) -> list[int]:
        """The columns of violations, where the candidates stand in the column ``candidates``."""
        columns = self.named(taken)
        certain = {each for each in columns if each in self._insisted or self._has_stars(each)}
        plain = [each for each in columns if not self._heading(each).hints_at_result and self._is_whole(each)]
        # Results mostly follow the last column that is plainly a constraint.
        last = max([*certain, *(each for each in plain if self._like_counts(each, plain[:1]))], default=0)
        kept: list[int] = []
        after_result, all_whole = False, True
        for column in columns:
            heading = self._heading(column)
            if column in certain:
                keep: bool | None = True
            elif heading.is_result:
                keep = None if kept and column < last and self._like_counts(column, kept) else False
            elif heading.is_frequency or (column < candidates and self._counts_up(column)):
                keep = None
            elif heading.hints_at_result:
                marks = sorted({*kept, *(each for each in (*certain, *plain) if column < each <= last)})
                keep = self._despite_heading(column, marks, column > last, after_result)
            else:
                suspect = column > last and kept and (after_result or all_whole) and not self.holds_text(column)
                suspect = suspect and not self._like_counts(column, kept)
                keep = None if suspect and (after_result or self._is_telling(column, kept)) else True
            if keep is None:
                raise self._doubt(column, "a result, such as a Harmony,", "To leave it out, head it 'notes'")
            if keep:
                kept.append(column)
                all_whole = all_whole and self._is_whole(column)
            after_result = not keep and bool(kept)
        return kept

    def _is_telling(self, column: int, marks: list[int]) -> bool:
        """Whether it is worked out in more rows than a gradient constraint would seem to be by chance."""
        table = np.stack([self._values(each)[:_ROWS_FITTED] for each in marks], axis=1)
        marked = table.any(axis=1)
        felt = self._values(column)[:_ROWS_FITTED][marked]
        if len(felt) < 2 or not self._is_worked_out(column, marks):
            return False
        return bool(felt.all() or len(np.unique(table[marked], axis=0)) > np.linalg.matrix_rank(table))

    def _despite_heading(self, column: int, marks: list[int], trailing: bool, after_result: bool) -> bool | None:
        """Whether a column with a heading such as H, P or Vowel Harmony is a constraint. None if it may be."""
        heading, values = self._heading(column), self._values(column)
        outright = heading.says(_PERHAPS_RESULTS)
        if outright and trailing and after_result:
            return False
        if not self._like_counts(column, marks):
            if self._is_worked_out(column, marks):
                return False if outright else None
            return None if outright or heading.words & _RESULTS else True
        if heading.says(_PERHAPS_SHARES):
            return None if trailing and marks and self._are_shares(column) else True
        if outright and self._is_weighted_sum(values, marks, 0.03) and any(self._exponentials_of(column)):
            return False
        summed = self._is_weighted_sum(values, marks, 0.25)
        excess = self._largest([column]) / (self._largest(marks) or 1)
        doubtful = (summed or excess > 2) if outright and trailing and marks else (summed and excess > 1)
        return None if doubtful else True

    def _exponentials_of(self, column: int) -> Iterator[int]:
        wanted = np.exp(-np.abs(self._values(column)))
        later = (each for each in range(column + 1, len(self._header)) if self._heading(each).hints_at_result)
        return (each for each in later if np.allclose(self._values(each), wanted, atol=0.006))
