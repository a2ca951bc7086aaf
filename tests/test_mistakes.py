"""What a newcomer types by mistake gets the fix in its message."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["transform", "[x [y z]]", "ex1(s)"], "function comes before the tree"),
        (["transform", "ex1(s)", "[a, [b, c]]"], "spaces separate"),
        (["parse", "she saw the man", EXAMPLES / "english.cfg"], "grammar comes before the sentence"),
        (["anneal", EXAMPLES / "agreement.json", "--clamp", "noun/dog"], "so dog/noun"),
        (["ot", "winners", EXAMPLES / "syllables.txt", "--ranking", "Max > Dep"], ">>"),
    ],
)
def test_the_message_gives_the_fix(cli, words, hint):
    assert hint in cli.error(*words)
