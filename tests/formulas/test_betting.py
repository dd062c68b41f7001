"""crm.betting on bad input. The chapter on betting checks its values."""

import numpy as np
import pytest

from crm.betting import lower_bound


@pytest.mark.parametrize("terms", [[], [-1], [np.nan], [np.inf], [[1, 2]], 1, "ab", None])
def test_bad_terms(terms):
    with pytest.raises(ValueError, match="terms"):
        lower_bound(terms, delta=0.05)


@pytest.mark.parametrize("delta", [0, 1, [0.1, 0.2]])
def test_bad_delta(delta):
    with pytest.raises(ValueError, match="delta"):
        lower_bound([1], delta=delta)


def test_extreme_terms_stay_on_the_safe_side_and_are_not_changed():
    terms = np.array([-0.0, 5e-324, 1e300] * 100)
    assert 0 < lower_bound(terms, delta=0.05) < 2.0**40 and terms[2] == 1e300
