import numpy as np
import pytest
from scipy import sparse

from crm import Log

ROWS = {"actions": [0, 2], "propensities": [0.5, 1], "rewards": [1, 0]}


def test_counts_actions():
    assert Log(**ROWS).n_actions == 3
    assert Log(**ROWS, n_actions=5).n_actions == 5


def test_matches_actions_by_label_not_position():
    log = Log(**ROWS | {"actions": [1, 2]}, action_labels=[1, 2, 3])
    assert log.actions.tolist() == [0, 1]
    log = Log(**ROWS | {"actions": ["007", "7"]}, action_labels=np.array(["7", "007"]))
    assert log.actions.tolist() == [1, 0]


def test_maps_rewards_and_costs_to_the_unit_interval():
    rows = {"actions": [0, 0], "propensities": [1, 1], "value_range": (-5, 20)}
    assert Log(**rows, rewards=[20, 0]).unit_rewards == pytest.approx([1, 0.2])
    assert Log(**rows, costs=[20, 0]).unit_rewards == pytest.approx([0, 0.8])


def test_later_edits_do_not_reach_the_log():
    propensities = np.array([0.5, 1])
    log = Log(**ROWS | {"propensities": propensities})
    propensities[0] = 50
    assert log.propensities[0] == 0.5


def test_keeps_contexts_as_they_are():
    single = np.ones((2, 3), np.float32)
    assert Log(**ROWS, contexts=single).contexts is single
    assert Log(**ROWS, contexts=sparse.coo_matrix(single)).contexts.format == "csr"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"costs": [0, 0]}, "one of rewards and costs"),
        ({"rewards": None}, "one of rewards and costs"),
        ({"rewards": [0, 12]}, r"rewards.*value_range.*12\.0 at index 1"),
        ({"rewards": [0, np.nan]}, "rewards"),
        ({"rewards": [[0], [1]]}, "rewards must have one value per row"),
        ({"rewards": np.ma.array([0, 1], mask=[0, 1])}, "rewards.*masked"),
        ({"actions": [[0], [0, 1]], "action_labels": {0: 0}.keys()}, "members"),
        ({"rewards": [0]}, "rewards has 1"),
        ({"propensities": [0.5, 0]}, "propensities"),
        ({"propensities": [50, 50]}, "propensities.*2 of 2"),
        ({"actions": [0, -1]}, "actions"),
        ({"actions": [0, 0.5]}, "actions"),
        ({"actions": ["a", "b"]}, "action_labels"),
        ({"actions": [], "propensities": [], "rewards": []}, "at least one row"),
        ({"n_actions": 2}, "actions"),
        ({"n_actions": 0}, "n_actions"),
        ({"action_labels": [0, 1]}, "members of action_labels"),
        ({"action_labels": [0, 2, 2]}, "action_labels"),
        ({"action_labels": [0, 2], "n_actions": 3}, "n_actions"),
        ({"value_range": (1, 0)}, "value_range"),
        ({"value_range": (0, np.inf)}, "value_range"),
        ({"contexts": [1, 2]}, "contexts"),
        ({"contexts": [[1]]}, "contexts has 1 rows"),
        ({"contexts": [[1], [np.inf]]}, "contexts"),
        ({"contexts": sparse.csr_array([[1], [np.nan]])}, "contexts"),
    ],
)
def test_names_what_is_wrong(change, message):
    with pytest.raises(ValueError, match=message):
        Log(**ROWS | change)
