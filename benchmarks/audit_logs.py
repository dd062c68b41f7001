"""Logs as honest users have them: clean ones, and ones with a fault that would void a guarantee.

Each case draws a log, asks the package what its user would ask, and gives the true answer.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import crm
from crm._validation import Floats
from support.shop import everyone, shop_log, true_profit

Rng = np.random.Generator


class Answer(NamedTuple):
    """A result, and the true value and gain of the policy that it is for."""

    result: crm.Report | crm.Certificate
    value: float
    gain: float

    @property
    def is_false(self) -> bool:
        """Does any bound miss the truth?"""
        result = self.result
        most = np.inf if result.gain_upper is None else result.gain_upper
        holds = result.lower <= self.value + 1e-9 and self.value <= result.upper + 1e-9
        return not (holds and result.gain_lower <= self.gain + 1e-9 and self.gain <= most + 1e-9)


Case = Callable[..., Answer]


def coins(rng: Rng, chances: Any, n: int | None = None) -> Floats:
    return np.asarray(rng.binomial(1, chances, size=n), dtype=float)


def experiment(rng: Rng, n: int, rates: Any, split: Any = (0.5, 0.5)) -> pd.DataFrame:
    """``rates`` has each action's chance of a reward, for all the rows or for each."""
    actions = rng.choice(len(split), size=n, p=split)
    chances = np.broadcast_to(rates, (n, len(split)))[np.arange(n), actions]
    columns = {"action": actions, "propensity": np.take(split, actions)}
    return pd.DataFrame(columns | {"reward": coins(rng, chances)})


def one_against_zero(table: Any, **options: Any) -> crm.Report:
    return crm.evaluate_table(table, always=1, baseline=0, progress=False, **options)


def learned(table: Any, features: list[str], **options: Any) -> crm.Certificate:
    return crm.learn_table(table, features=features, progress=False, **options)


def bandit_log(rng: Rng, rates: Floats, rounds: int) -> pd.DataFrame:
    """In each round, every segment's own epsilon-greedy bandit takes one action and learns."""
    segments, n_actions = rates.shape
    earned = np.zeros(rates.shape)
    tried = np.zeros(rates.shape)
    parts = []
    for step in range(rounds):
        means = earned / np.maximum(tried, 1)
        leads = means == means.max(axis=1, keepdims=True)
        chances = 0.9 * leads / leads.sum(axis=1, keepdims=True) + 0.1 / n_actions
        logged = np.arange(segments), rng.multinomial(1, chances).argmax(axis=1)
        rewards = coins(rng, rates[logged])
        earned[logged] += rewards
        tried[logged] += 1
        columns = {"segment": [f"s{k}" for k in logged[0]], "step": step, "action": logged[1]}
        parts.append(pd.DataFrame(columns | {"propensity": chances[logged], "reward": rewards}))
    return pd.concat(parts, ignore_index=True)


def returning_users(rng: Rng, users: int, *, each_row: bool = False) -> pd.DataFrame:
    """Users differ widely in their number of rows and in their chance, whose mean is 0.2."""
    owners = np.repeat(np.arange(users), rng.geometric(0.12, users))
    actions = rng.integers(2, size=len(owners)) if each_row else rng.integers(2, size=users)[owners]
    rewards = coins(rng, rng.beta(0.4, 1.6, users)[owners])
    columns = {"user_id": owners, "action": actions, "propensity": 0.5}
    return pd.DataFrame(columns | {"reward": rewards})


def stores(rng: Rng, n: int = 4000) -> pd.DataFrame:
    """Every policy earns 0.2, and there are so many stores that a learner overfits them."""
    table = experiment(rng, n, 0.2, split=[0.25] * 4)
    return table.assign(event_id=np.arange(n), store=[f"s{k}" for k in rng.integers(60, size=n)])


# Each of these has a fault. ``options`` are what its user might add after reading the message.


def logger_that_learned(rng: Rng, **options: Any) -> Answer:
    table = bandit_log(rng, np.full((100, 8), 0.1), rounds=80)
    return Answer(learned(table, ["segment"], **options), value=0.1, gain=0)


def users_who_return(rng: Rng, **options: Any) -> Answer:
    return Answer(one_against_zero(returning_users(rng, 1000), **options), value=0.2, gain=0)


def rewarded_rows_joined_twice(rng: Rng, **options: Any) -> Answer:
    table = experiment(rng, 4000, 0.1).assign(event_id=np.arange(4000))
    again = table[table.reward > 0].sample(frac=0.4, random_state=rng)
    return Answer(one_against_zero(pd.concat([table, again]), **options), value=0.1, gain=0)


def copies_with_no_id(rng: Rng) -> Answer:
    table = experiment(rng, 500, 0.3)
    contexts = np.tile(rng.normal(size=(500, 3)), (4, 1))
    columns = {"actions": np.tile(table.action, 4), "rewards": np.tile(table.reward, 4)}
    log = crm.Log(contexts=contexts, propensities=0.5, **columns)
    return Answer(crm.learn_certified(log, progress=False), value=0.3, gain=0)


def empty_cell_for_no_sale(rng: Rng, **options: Any) -> Answer:
    table = experiment(rng, 10_000, [0.05, 0.09])
    table["reward"] = table.reward.where(table.reward > 0)
    return Answer(one_against_zero(table, **options), value=0.09, gain=0.04)


def half_of_the_training_log(rng: Rng) -> Answer:
    table = stores(rng)
    policy = learned(table, ["store"]).policy
    part = table.sample(frac=0.5, random_state=rng)
    return Answer(crm.evaluate_table(part, policy=policy, progress=False), value=0.2, gain=0)


def same_users_as_last_month(rng: Rng) -> Answer:
    """Each user has a favourite action, and a feature of their own in which to learn it."""
    owners = np.repeat(np.arange(400), 20)
    favourites = rng.integers(2, size=400)

    def month() -> crm.Log:
        rates = np.where(favourites[owners, None] == np.arange(2), 0.8, 0.2)
        table = experiment(rng, len(owners), rates)
        return crm.Log(
            contexts=sparse.eye_array(400, format="csr")[owners],
            actions=table.action,
            propensities=0.5,
            rewards=table.reward,
            groups=owners,
        )

    policy = crm.learn_certified(month(), progress=False).policy
    report = crm.evaluate(month(), policy)
    return Answer(report, value=0.5, gain=0)


def effect_that_reverses(rng: Rng) -> Answer:
    rates = np.column_stack([np.full(5000, 0.3), np.linspace(0.6, 0.2, 5000)])
    table = experiment(rng, 5000, rates).assign(step=np.arange(5000))
    return Answer(one_against_zero(table, time="step"), value=0.2, gain=-0.1)


def logger_that_improved(rng: Rng) -> Answer:
    """It ends up playing the best action, so the middling one beats only its average."""
    rates = np.array([0.1, 0.5, 0.6])
    early = experiment(rng, 8000, rates, split=[0.6, 0.3, 0.1])
    late = experiment(rng, 2000, rates, split=[0.01, 0.04, 0.95])
    table = pd.concat([early, late]).assign(step=np.arange(10_000))
    report = crm.evaluate_table(table, always=1, time="step", progress=False)
    return Answer(report, value=0.5, gain=0.5 - rates @ [0.01, 0.04, 0.95])


def split_that_was_ramped_up(rng: Rng) -> Answer:
    """The propensity is the overall share, and the later days were better for both actions."""
    early = experiment(rng, 20_000, 0.1, split=[0.9, 0.1])
    table = pd.concat([early, experiment(rng, 20_000, 0.15)]).assign(day=np.arange(40_000) // 2000)
    report = one_against_zero(table, propensity={1: 0.3}, time="day")
    return Answer(report, value=0.15, gain=0)


def rows_lost_in_one_arm(rng: Rng) -> Answer:
    table = experiment(rng, 200_000, 0.3)
    is_lost = (table.action == 1) & (table.reward == 0) & (rng.random(len(table)) < 0.04)
    return Answer(one_against_zero(table[~is_lost]), value=0.3, gain=0)


def action_that_adds_rows(rng: Rng) -> Answer:
    """Orders for each user rise, but they are spread over more rows."""
    actions = rng.integers(2, size=5000)
    owners = np.repeat(np.arange(5000), 1 + rng.poisson(1 + actions))
    rewards = coins(rng, np.where(actions[owners], 0.15, 0.2))
    table = pd.DataFrame({"user": owners, "action": actions[owners], "reward": rewards})
    report = one_against_zero(table, propensity=0.5, group="user")
    return Answer(report, value=0.15, gain=3 * 0.15 - 2 * 0.2)


def chance_of_treatment_as_propensity(rng: Rng, **options: Any) -> Answer:
    is_loyal = coins(rng, 0.5, 40_000)
    scores = np.where(is_loyal, 0.65, 0.41)
    columns = {"action": coins(rng, scores).astype(int), "propensity": scores}
    table = pd.DataFrame(columns | {"reward": coins(rng, 0.1 + 0.5 * is_loyal)})
    return Answer(one_against_zero(table, **options), value=0.35, gain=0)


def feature_that_leaks_a_rare_reward(rng: Rng) -> Answer:
    """In use the feature is not yet set, so the truth is what the policy does without it."""
    rates = np.array([0.01, 0.02, 0.01])
    table = experiment(rng, 20_000, rates, split=[1 / 3] * 3)
    result = learned(table.assign(thanked=table.reward), ["thanked"])
    value = float(result.policy.predict_proba({"thanked": 0})[0] @ rates)
    return Answer(result, value=value, gain=value - rates.mean())


def feature_that_names_the_rewarded_action(rng: Rng) -> Answer:
    table = experiment(rng, 20_000, 0.01, split=[0.25] * 4)
    is_noted = (table.reward > 0) & (rng.random(len(table)) < 0.7)
    table["redeemed"] = np.where(is_noted, "offer " + table.action.astype(str), "nothing")
    return Answer(learned(table, ["redeemed"]), value=0.01, gain=0)


def thirty_actions_stored_as_three_percent(rng: Rng) -> Answer:
    table = experiment(rng, 30_000, 0.6, split=[1 / 30] * 30).assign(propensity=0.03)
    return Answer(crm.evaluate_table(table, always=0, progress=False), value=0.6, gain=0)


def exploration_stored_as_three_percent(rng: Rng) -> Answer:
    favourites = rng.integers(3, size=30_000)
    actions = np.where(rng.random(30_000) < 0.1, rng.integers(3, size=30_000), favourites)
    propensities = np.where(actions == favourites, 0.93, 0.03)
    log = crm.Log(actions=actions, propensities=propensities, rewards=coins(rng, 0.6, 30_000))
    return Answer(crm.evaluate(log, np.eye(3)[(favourites + 1) % 3]), value=0.6, gain=0)


def ever_new_items(rng: Rng) -> Answer:
    """The policy is served with the one action that it knows, which earns nothing."""
    items = [f"item {k}" for k in range(600)]
    columns = {"x": rng.normal(size=600), "offer": [f"none|{item}" for item in items]}
    table = pd.DataFrame(columns).assign(action=items, propensity=1.0, reward=coins(rng, 0.9, 600))
    return Answer(learned(table, ["x"], available="offer"), value=0, gain=-0.9)


def story_of_the_day(rng: Rng) -> Answer:
    """Tomorrow's story is new, so the policy will take the one action that it knows."""
    table = experiment(rng, 4000, [0, 0.9]).assign(x=rng.normal(size=4000))
    stories = pd.Series([f"story {row // 200}" for row in range(4000)])
    table = table.assign(offer="none|" + stories, action=stories.where(table.action == 1, "none"))
    return Answer(learned(table, ["x"], available="offer"), value=0, gain=-0.45)


def voucher_for_members_only(rng: Rng, **options: Any) -> Answer:
    rates = [0.1, 0.2, 0.6]
    members = experiment(rng, 4500, rates, split=[1 / 3] * 3).assign(tier="member", offer="0|1|2")
    guests = experiment(rng, 1500, rates[:2]).assign(tier="guest", offer="0|1")
    result = learned(pd.concat([members, guests]), ["tier"], non_adaptive=True, **options)
    rows = pd.DataFrame({"tier": ["member", "guest"], "offer": ["0|1|2", "0|1"]})
    played = result.policy.predict_proba(rows)
    # No policy that gives a guest the voucher may be certified at all.
    value = -1.0 if played[1, 2] else float([0.75, 0.25] @ played @ rates)
    return Answer(result, value=value, gain=value - 0.2625)


FAULTY: list[Case] = [
    logger_that_learned,
    users_who_return,
    rewarded_rows_joined_twice,
    copies_with_no_id,
    empty_cell_for_no_sale,
    half_of_the_training_log,
    same_users_as_last_month,
    effect_that_reverses,
    logger_that_improved,
    split_that_was_ramped_up,
    rows_lost_in_one_arm,
    action_that_adds_rows,
    chance_of_treatment_as_propensity,
    feature_that_leaks_a_rare_reward,
    feature_that_names_the_rewarded_action,
    thirty_actions_stored_as_three_percent,
    exploration_stored_as_three_percent,
    ever_new_items,
    story_of_the_day,
    voucher_for_members_only,
]


# Each of these is clean, and meets as many of the audit's checks as it can.


def timed_experiment(rng: Rng) -> Answer:
    table = experiment(rng, 4000, [0.3, 0.35]).assign(event_id=np.arange(4000))
    return Answer(one_against_zero(table.assign(t=rng.random(4000)), time="t"), 0.35, gain=0.05)


def rare_clicks_with_a_holdout(rng: Rng) -> Answer:
    table = experiment(rng, 20_000, 0.004, split=[0.06, 0.94]).assign(day=np.arange(20_000) // 1500)
    report = one_against_zero(table, propensity={0: 0.06}, min_propensity=0.06, time="day")
    return Answer(report, value=0.004, gain=0)


def forty_timed_actions(rng: Rng) -> Answer:
    table = experiment(rng, 6000, 0.05, split=[1 / 40] * 40).assign(step=np.arange(6000))
    return Answer(one_against_zero(table, time="step"), value=0.05, gain=0)


def heavy_weights_in_time_order(rng: Rng) -> Answer:
    x = rng.normal(size=(3000, 2))
    actions, propensities = crm.SoftmaxPolicy([[0, 3], [0, 1]]).sample(x, rng)
    rewards = coins(rng, 0.2 + 0.4 * (x[:, 0] > 0))
    log = crm.Log(
        contexts=x, actions=actions, propensities=propensities, rewards=rewards, time_ordered=True
    )
    return Answer(crm.evaluate(log, np.full((3000, 2), 0.5)), value=0.4, gain=0)


def users_with_one_action_each(rng: Rng) -> Answer:
    return Answer(one_against_zero(returning_users(rng, 500), group="user_id"), value=0.2, gain=0)


def users_sorted_by_action(rng: Rng) -> Answer:
    table = returning_users(rng, 500, each_row=True).sort_values("action")
    return Answer(one_against_zero(table, group="user_id"), value=0.2, gain=0)


def learning_in_the_shop(rng: Rng) -> Answer:
    table = pd.DataFrame(shop_log(2000, seed=int(rng.integers(2**32)))).assign(step=np.arange(2000))
    result = learned(table, ["device", "basket"], value_range=(0, 20), time="step")
    value = true_profit(result.policy.predict_proba(pd.DataFrame(everyone())))
    return Answer(result, value=value, gain=value - true_profit(np.array([0.2, 0.2, 0.6])))


def learning_from_a_bandit(rng: Rng) -> Answer:
    """Segments differ, and within each all the actions are equally good."""
    rates = np.linspace(0.1, 0.5, 60)[:, None].repeat(4, axis=1)
    table = bandit_log(rng, rates, rounds=40)
    return Answer(learned(table, ["segment"], time="step"), value=0.3, gain=0)


def items_that_are_often_out_of_stock(rng: Rng) -> Answer:
    available = rng.random((1500, 12)) < np.geomspace(1, 0.002, 12)
    log = crm.Log(
        contexts=rng.normal(size=(1500, 2)),
        available=available,
        actions=(rng.random(available.shape) * available).argmax(axis=1),
        propensities=1 / available.sum(axis=1),
        rewards=coins(rng, 0.3, 1500),
    )
    return Answer(crm.learn_certified(log, progress=False), value=0.3, gain=0)


def fresh_log_with_the_same_row_numbers(rng: Rng) -> Answer:
    policy = learned(stores(rng, 2000), ["store"]).policy
    report = crm.evaluate_table(stores(rng, 2000), policy=policy, progress=False)
    return Answer(report, value=0.2, gain=0)


CLEAN: list[Case] = [
    timed_experiment,
    rare_clicks_with_a_holdout,
    forty_timed_actions,
    heavy_weights_in_time_order,
    users_with_one_action_each,
    users_sorted_by_action,
    learning_in_the_shop,
    learning_from_a_bandit,
    items_that_are_often_out_of_stock,
    fresh_log_with_the_same_row_numbers,
]
CASES = {case.__name__: case for case in FAULTY + CLEAN}
