import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_ind

from vsa_bench.harmony import optimum

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_early_commitment_alone_gives_a_garden_path():
    model = runpy.run_path(str(EXAMPLES / "garden_path.py"))
    listen, common, rare = model["listen"], model["MAIN_CLAUSE"], model["REDUCED_RELATIVE"]
    heard = model["attachment_grammar"]().with_input({(rare[f"word {n}"], f"word {n}"): 2 for n in range(1, 5)})
    assert optimum(heard) == pytest.approx(heard.harmony(rare))  # so a failure is the process's
    course, parsed = listen(rare, model["EARLY"], seed=1)
    assert course[2] < 0.2 and parsed < 0.2
    course, parsed = listen(rare, model["MODERATE"], seed=1)
    assert 0.3 < course[2] < 0.5 < course[3] and parsed > 0.95
    assert min(listen(common, model[policy], seed=1)[1] for policy in ("EARLY", "MODERATE")) > 0.9


def test_errors_keep_a_trace_of_the_target():
    productions = runpy.run_path(str(EXAMPLES / "tongue_twister.py"))["productions"]
    blended, discrete = productions(seed=10), productions(discrete=True, seed=10)
    assert 50 < len(blended["b", "p"]) < len(blended["p", "p"]) / 3
    assert ttest_ind(blended["b", "p"], blended["p", "p"], equal_var=False, alternative="less").pvalue < 1e-6
    assert ttest_ind(blended["p", "b"], blended["b", "b"], equal_var=False, alternative="greater").pvalue < 1e-6
    assert np.mean(discrete["b", "p"]) == pytest.approx(np.mean(discrete["p", "p"]), abs=0.1)


@pytest.mark.parametrize(("name", "lines"), [("garden_path.py", 11), ("tongue_twister.py", 12)])
def test_they_run_as_scripts(name, lines, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) == lines and "nan" not in shown
