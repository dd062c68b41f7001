"""Verdicts on made-up tables whose right answers are known."""

import numpy as np
import pandas as pd
import pytest

import crm


def counted(columns, *cells):
    """Each cell has its columns' values, then its number of rows and how many were rewarded."""
    rows = [(*key, float(i < wins)) for *key, n, wins in cells for i in range(n)]
    return pd.DataFrame(rows, columns=[*columns, "reward"]).sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def three_arms():
    """The arms earn 0.01, 0.025 and 0.035, and the rule earns 0.04."""
    new = [("mail", "new", arm, 3000, k) for arm, k in {"none": 30, "mail": 90, "push": 60}.items()]
    old = [
        ("push", "old", arm, 3000, k) for arm, k in {"none": 30, "mail": 60, "push": 150}.items()
    ]
    return counted(["rule", "segment", "action"], *new, *old).assign(propensity=1 / 3)


@pytest.fixture(scope="module")
def eligible():
    """Guests cannot have the voucher. The best policy earns 0.5, and the banner 0.2."""
    members = {"voucher": 600, "banner": 200, "none": 100}
    return counted(
        ["tier", "allowed", "action", "propensity"],
        *[("member", "voucher|banner|none", arm, 1 / 3, 1000, k) for arm, k in members.items()],
        ("guest", "banner|none", "banner", 1 / 2, 500, 100),
        ("guest", "banner|none", "none", 1 / 2, 500, 50),
    )


def hinted(result):
    return any("allow for actions that were never logged" in text for text in result.warnings)


def test_a_rule_beats_doing_nothing(three_arms):
    options = {"target_action": "rule", "baseline": "none"}
    report = crm.evaluate_table(three_arms, **options, min_propensity="1/3")
    assert (report.snips, report.gain_estimate) == pytest.approx((0.04, 0.03))
    assert 0.02 < report.gain_lower < 0.03 < report.gain_upper < 0.04
    assert (report.verdict, report.rows_needed, report.warnings) == ("better", None, [])
    assert (report.candidate, report.baseline) == ("the rule in column 'rule'", "always 'none'")
    assert crm.evaluate_table(three_arms, **options).gain_lower < 0.01


def test_doing_nothing_is_worse_than_the_logging_policy(three_arms):
    report = crm.evaluate_table(three_arms, always="none", min_propensity="1/3")
    assert report.gain_lower < 0.01 - 0.07 / 3 < report.gain_upper < 0
    assert report.verdict == "worse" and "always 'none' is worse" in repr(report)


def test_swapping_candidate_and_baseline_mirrors_the_gain(three_arms):
    for floor in (None, "1/3"):
        one, other = (
            crm.evaluate_table(three_arms, always=a, baseline=b, min_propensity=floor)
            for a, b in (("push", "none"), ("none", "push"))
        )
        mirrored = -other.gain_upper, -other.gain_lower
        assert (one.gain_lower, one.gain_upper) == pytest.approx(mirrored, abs=2e-4)


def test_every_arm_is_ranked(three_arms):
    reports = crm.compare_table(three_arms, baseline="none", min_propensity="1/3")
    assert list(reports) == ["push", "mail", "none"]
    assert [r.snips for r in reports.values()] == pytest.approx([0.035, 0.025, 0.01])
    assert [r.verdict for r in reports.values()] == ["better", "better", "undecided"]
    assert "'push' has the best estimate, and is not shown to beat" in repr(reports)


def test_costs_are_ranked_from_the_least(three_arms):
    reports = crm.compare_table(three_arms, cost="reward", baseline="push", min_propensity="1/3")
    assert list(reports) == ["none", "mail", "push"]
    best = reports["none"]
    assert best.verdict == "better" and best.gain_lower < 0.025 < best.gain_upper
    assert best.gain_estimate == pytest.approx(0.025) and best.lower < 0.01 < best.upper
    assert "'none' has the best estimate, and is better than every other" in repr(reports)


def test_a_negative_floor_costs_little_once_the_least_propensity_is_known(three_arms):
    options = {"target_action": "rule", "baseline": "none", "value_range": (-100, 100)}
    profits = three_arms.assign(reward=100 * three_arms.reward)
    report = crm.evaluate_table(profits, **options, min_propensity="1/3")
    assert 1.9 < report.gain_lower < 3 < report.gain_upper < 4.1
    assert 3 < report.lower < 4 < report.upper < 5.1
    assert crm.evaluate_table(profits, **options).verdict == "undecided"


def test_costs_are_rewards_with_their_sign_changed(three_arms):
    options = {"always": "push", "baseline": "none", "min_propensity": "1/3"}
    table = three_arms.assign(loss=-three_arms.reward)
    gains = crm.evaluate_table(table, **options, value_range=(-2, 5))
    losses = crm.evaluate_table(table, **options, cost="loss", value_range=(-5, 2))
    assert (-losses.upper, -losses.lower) == pytest.approx((gains.lower, gains.upper))
    for name in ("gain_lower", "gain_estimate", "gain_upper"):
        assert getattr(losses, name) == pytest.approx(getattr(gains, name))


def test_tailoring_is_claimed_only_where_it_helps():
    def learned(wins):
        cells = [(x, a, 500, wins[x][a]) for x in (0, 1) for a in (0, 1)]
        table = counted(["x", "action"], *cells)
        return crm.learn_table(table, features=["x"], propensity=0.5, min_propensity=0.5)

    helps, idle = learned([[400, 100], [100, 300]]), learned([[100, 400], [100, 300]])
    assert 0.1 < helps.gain_over_constant_lower < 0.7 - 0.5 and "it helps" in repr(helps)
    assert idle.verdict == "better" and idle.gain_over_constant_lower <= 0
    assert idle.best_action == "1" and "has not been shown to help" in repr(idle)
    assert idle.action_shares == {"0": 0, "1": 1} and not idle.feature_importances
    assert helps.feature_importances["x"] > 0.4


def test_a_single_action_gives_way_where_it_is_not_on_offer(eligible):
    reports = crm.compare_table(eligible, available="allowed", min_propensity="1/3")
    values = {"voucher": 0.75 * 0.6 + 0.25 * 0.15, "banner": 0.2, "none": 0.1}
    assert {name: report.ips for name, report in reports.items()} == pytest.approx(values)
    assert all(reports[name].lower < v < reports[name].upper for name, v in values.items())


def test_a_policy_for_the_eligible_beats_the_banner(eligible):
    options = {"available": "allowed", "min_propensity": "1/3", "baseline": "banner"}
    result = crm.learn_table(eligible, features=["tier"], **options)
    assert result.action_shares["voucher"] == pytest.approx(0.75, abs=0.03)
    assert 0.4 < result.lower < 0.5 and 0.2 < result.gain_lower < 0.3 < result.gain_upper
    assert result.gain_over_constant_lower < 0.5 - 0.4875


def test_a_floor_is_refused_if_some_rows_could_not_have_an_action(eligible):
    with pytest.raises(ValueError, match="candidate's actions too seldom.*0.75.*--available"):
        crm.evaluate_table(eligible, always="voucher", min_propensity=0.25)
    with pytest.raises(ValueError, match="baseline's actions too seldom"):
        crm.evaluate_table(eligible, always="none", baseline="voucher", min_propensity=0.25)


def test_a_reward_model_shows_a_small_gain():
    rng = np.random.default_rng(0)
    mean, b = rng.uniform(0.05, 0.9, 3000), rng.random(3000) < 0.1
    columns = {"action": np.where(b, "b", "a"), "propensity": np.where(b, 0.1, 0.9)}
    reward = mean + 0.03 * b + rng.uniform(-0.02, 0.02, 3000)
    table = pd.DataFrame(columns | {"reward": reward, "qa": mean, "qb": mean + 0.03})
    options = {"always": "b", "reward_model": {"a": "qa", "b": "qb"}}
    report = crm.evaluate_table(table, **options, min_propensity=0.1)
    assert report.doubly_robust == pytest.approx(np.mean(table.qb + 10 * b * (reward - table.qb)))
    assert 0.008 < report.gain_lower < 0.027 < report.gain_upper
    plain, unfloored = crm.evaluate_table(table, always="b"), crm.evaluate_table(table, **options)
    assert (unfloored.gain_lower, unfloored.upper) == (plain.gain_lower, plain.upper)
    assert plain.verdict == "undecided" and "for the estimate alone" in unfloored.warnings[-1]


def test_a_bad_model_gives_no_estimate_that_the_bounds_rule_out():
    table = counted(["action"], ("a", 530, 11), ("b", 470, 9)).assign(q=1.0)
    options = {"always": "a", "baseline": "b", "propensity": 0.5, "min_propensity": 0.5}
    report = crm.evaluate_table(table, **options, reward_model={"a": "q", "b": "q"})
    assert report.gain_lower <= report.gain_estimate <= report.gain_upper


def test_the_floor_is_suggested_only_where_it_would_help(three_arms):
    def width(report):
        return report.upper - report.lower

    wide = crm.evaluate_table(three_arms, always="none")
    narrow = crm.evaluate_table(three_arms, always="none", min_propensity="1/3")
    assert hinted(wide) and not hinted(narrow) and width(narrow) < width(wide) / 2
    # With weights of 1, or with rewards that are common, a floor would change little.
    assert not hinted(crm.evaluate_table(three_arms, uniform=3))
    common = counted(["action"], ("a", 1000, 500), ("b", 1000, 500))
    assert not hinted(crm.evaluate_table(common, always="a", propensity=0.5))
    # One tiny propensity rules out any floor that could help.
    tiny = three_arms.assign(propensity=np.r_[1e-5, three_arms.propensity[1:]])
    other = next(arm for arm in ("none", "mail") if arm != tiny.action.iloc[0])
    assert not hinted(crm.evaluate_table(tiny, always=other))
