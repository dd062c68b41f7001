import math

import numpy as np
import pytest
from scipy import sparse

from crm import SoftmaxPolicy

POLICY = SoftmaxPolicy([[0, math.log(3)], [1000, -1000]])


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_matrix, sparse.coo_array])
def test_probabilities_by_hand_and_at_huge_logits(form):
    probabilities = POLICY.predict_proba(form([[1, 0], [0, 1], [0, -1]]))
    assert probabilities == pytest.approx(np.array([[0.25, 0.75], [1, 0], [0, 1]]))


def test_samples_with_the_right_frequency_and_propensity():
    actions, propensities = POLICY.sample(np.tile([1, 0], (10_000, 1)), np.random.default_rng(0))
    assert abs(actions.mean() - 0.75) < 4 * math.sqrt(0.75 * 0.25 / 10_000)
    assert propensities == pytest.approx(np.where(actions, 0.75, 0.25))


@pytest.mark.parametrize("contexts", [[[1]], [1, 0], [[1, np.nan]], [[0, 1e308]], None])
def test_refuses_bad_contexts(contexts):
    with pytest.raises(ValueError, match="contexts"):
        POLICY.predict_proba(contexts)


def test_refuses_bad_weights_and_generators():
    with pytest.raises(ValueError, match="weights"):
        SoftmaxPolicy([[np.nan]])
    for rng in (None, -1, 0.5, True, "0"):
        with pytest.raises(ValueError, match="rng"):
            POLICY.sample([[1, 0]], rng)


@pytest.mark.parametrize("seed", [0, np.int32(7), 2**70 + 1])
def test_a_seed_stands_for_its_generator(seed):
    rows = np.tile([1, 0], (100, 1))
    assert np.array_equal(
        POLICY.sample(rows, seed), POLICY.sample(rows, np.random.default_rng(seed))
    )
