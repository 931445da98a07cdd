"""Today's sound against our own recording of it. These need no reference data."""

import shutil
from itertools import combinations

import numpy as np
import pytest

from tests.compat.seeded import CASES, RECORDED, make_workspace
from tests.support.reference import snr_db


def match_db(expected, actual):
    """A random network's constant offset must not count as signal."""
    offset = expected.mean(dtype=np.float64)
    return snr_db(expected.astype(np.float64) - offset, actual.astype(np.float64) - offset)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = make_workspace(tmp_path_factory.mktemp("seeded"))
    yield home
    shutil.rmtree(home.root)


@pytest.mark.parametrize("name", CASES)
def test_the_output_is_the_recorded_one(name, home):
    assert match_db(np.load(RECORDED)[name], CASES[name](home)) >= 55


def test_a_setting_that_was_ignored_would_be_noticed():
    for (name, one), (other_name, other) in combinations(np.load(RECORDED).items(), 2):
        assert one.shape != other.shape or match_db(one, other) < 40, (name, other_name)
