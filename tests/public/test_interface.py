"""A program written against an earlier release keeps working."""

import pytest

from interface import arguments, broken_promises, current, promised


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_nothing_released_is_removed_or_changed():
    promises = promised()
    assert promises["dl4j_import.load(source) position"] == 0
    assert broken_promises(promises, current()) == []


@pytest.mark.parametrize(
    ("later", "is_broken"),
    [
        (lambda a, b=1, c=2, *, d=3: None, False),
        (lambda a: None, True),
        (lambda a, c=2, b=1: None, True),
        (lambda a, *, b=1: None, True),
        (lambda a, b=2: None, True),
        (lambda a, b=1, *, c: None, True),
    ],
    ids=["added", "removed", "reordered", "keyword only", "other default", "newly required"],
)
def test_only_an_optional_addition_passes(later, is_broken):
    promises = dict(arguments("f", lambda a, b=1: None))
    assert bool(broken_promises(promises, dict(arguments("f", later)))) == is_broken
