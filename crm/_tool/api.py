"""The public way in for tables. It loads the table engines only when it is called."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from crm import _validation as validate
from crm._certificates.api import Settings
from crm._learning.own import LearnerLike
from crm._objects.policies import Certificate, Policy
from crm._objects.progress import progress_line
from crm._objects.results import Comparison, Report
from crm._tool.plot import PlotFile, check_plot, save_plot


def evaluate_table(
    table: Any,
    *,
    target: str | None = None,
    target_action: str | None = None,
    uniform: int | None = None,
    policy: Policy | None = None,
    always: Hashable | None = None,
    baseline: Hashable | None = None,
    baseline_action: str | None = None,
    reward_model: Mapping[Hashable, str] | None = None,
    anytime: bool = False,
    action: str = "action",
    reward: str | None = None,
    cost: str | None = None,
    propensity: str | float = "propensity",
    min_propensity: str | float | None = None,
    value_range: tuple[float, float] = (0, 1),
    actions: Iterable[Hashable] | None = None,
    available: str | None = None,
    time: str | None = None,
    group: str | None = None,
    delta: float = 0.05,
    plot: PlotFile = None,
    encoding: str | None = None,
    progress: bool = True,
) -> Report:
    """:func:`evaluate`, in one pass over a table. Give exactly one of the first five options.

    Args:
        table: A pandas, Polars or Dask frame, a PyArrow table, or the path of a file or folder, or
            a list of paths. Files may be CSV, TSV, JSON Lines or Parquet, and may be compressed.
            A name such as ``context.device`` reads a nested value.
        target: The column with the candidate's probability of the logged action.
        target_action: The column with the action that a deterministic candidate would take.
        uniform: The number of actions of a uniform candidate. With ``available``, it is the number
            in all, and the candidate is uniform over each row's available actions.
        policy: A policy from :func:`learn_table`.
        always: The label of the one action that the candidate takes. In a row where that is not
            available, it takes any action that is.
        baseline: The label of an action to beat, in place of the logging policy.
        baseline_action: Or the column with the action that the baseline would take.
        reward_model: For every action's label, the column with its predicted outcome.
        anytime: As for :func:`evaluate`. New rows must come later in time than the old ones.
        action: The column of logged actions. They are read as text.
        reward: The column of outcomes, if higher is better. By default, ``"reward"``.
        cost: The column of outcomes, if lower is better.
        propensity: The column with the logging policy's probability of the logged action, or one
            number for every row, such as ``"1/3"``. A column of that name wins.
        min_propensity: As for :class:`Log`. It too may be a fraction.
        value_range: The least and greatest outcome that is possible.
        actions: Every action's label, if they are to be checked.
        available: The column that lists each row's available actions, as a list or as labels
            joined by ``|``. A policy chooses only among them, and a ``target_action`` must be one
            of them. By default, the column that ``policy`` was learned with, if any.
        time: A column of times or sequence numbers. The bounds hold in any order of the rows,
            so it need only exist.
        group: A column of ids, such as users: see ``groups`` in :class:`Log`. The pass then keeps
            some sums for each group in memory.
        delta: The chance that a guarantee may fail.
        plot: A PNG, SVG or PDF file, in which to draw the interval for the gain.
        encoding: That of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        progress: Whether a long pass reports on standard error.

    >>> crm.evaluate_table("shop.csv", uniform=3, value_range=(0, 20)).n
    20000
    """
    from crm._tool.columns import LogColumns
    from crm._tool.evaluate import evaluation_of

    given = {"target": target, "target_action": target_action, "uniform": uniform}
    chosen = {kind: [v] for kind, v in (given | {"always": always}).items() if v is not None}
    if len(chosen) + (policy is not None) != 1:
        raise ValueError("give exactly one of target, target_action, uniform, policy and always")
    log = action, reward, cost, propensity, value_range, actions, time, available, min_propensity
    rest = baseline, baseline_action, reward_model, anytime, delta
    evaluation = evaluation_of(
        chosen, {} if policy is None else {"": policy}, LogColumns.checked(*log, group), *rest
    )
    check_plot(plot)
    with progress_line("evaluate", progress):
        (report,) = evaluation.run(table, encoding).values()
    save_plot(report, plot)
    return report


def compare_table(
    table: Any,
    *,
    target: Iterable[str] = (),
    target_action: Iterable[str] = (),
    uniform: int | None = None,
    policy: Mapping[str, Policy] | None = None,
    always: Iterable[Hashable] = (),
    baseline: Hashable | None = None,
    baseline_action: str | None = None,
    reward_model: Mapping[Hashable, str] | None = None,
    anytime: bool = False,
    action: str = "action",
    reward: str | None = None,
    cost: str | None = None,
    propensity: str | float = "propensity",
    min_propensity: str | float | None = None,
    value_range: tuple[float, float] = (0, 1),
    actions: Iterable[Hashable] | None = None,
    available: str | None = None,
    time: str | None = None,
    group: str | None = None,
    delta: float = 0.05,
    plot: PlotFile = None,
    encoding: str | None = None,
    progress: bool = True,
) -> Comparison:
    """:func:`compare`, in one pass over a table: :prf:ref:`many-candidates`.

    The arguments are those of :func:`evaluate_table`, but ``target``, ``target_action`` and
    ``always`` are lists, and ``policy`` maps names to policies. Each report is named by its column
    or label. With no candidate, it compares every single action.

    >>> list(crm.compare_table("shop.csv", value_range=(0, 20)))
    ['free shipping', 'none', 'coupon']
    """
    from crm._tool.columns import LogColumns
    from crm._tool.evaluate import evaluation_of

    if not isinstance(policy, Mapping | None):
        raise ValueError('policy must map names to policies, as in {"new": policy}')
    given = {"target": target, "target_action": target_action, "always": always}
    chosen: dict[str, list[Any]] = {kind: _listed(kind, each) for kind, each in given.items()}
    chosen["uniform"] = [] if uniform is None else [uniform]
    log = action, reward, cost, propensity, value_range, actions, time, available, min_propensity
    rest = baseline, baseline_action, reward_model, anytime, delta
    evaluation = evaluation_of(
        chosen, policy or {}, LogColumns.checked(*log, group), *rest, together=True
    )
    check_plot(plot)
    with progress_line("compare", progress):
        reports = Comparison.ranked(evaluation.run(table, encoding))
    save_plot(reports, plot)
    return reports


def learn_table(
    table: Any,
    *,
    features: Iterable[str] = (),
    categorical: Iterable[str] = (),
    baseline: Hashable | None = None,
    baseline_action: str | None = None,
    action: str = "action",
    reward: str | None = None,
    cost: str | None = None,
    propensity: str | float = "propensity",
    min_propensity: str | float | None = None,
    value_range: tuple[float, float] = (0, 1),
    actions: Iterable[Hashable] | None = None,
    available: str | None = None,
    time: str | None = None,
    group: str | None = None,
    delta: float = 0.05,
    explore: float = 0.0,
    seed: int = 0,
    learner: LearnerLike | None = None,
    plot: PlotFile = None,
    encoding: str | None = None,
    progress: bool = True,
) -> Certificate:
    """The sequential method of :func:`learn_certified`, on a table that fits in memory.

    Its guarantee is :prf:ref:`certificate`. For a baseline or a floor, see
    :prf:ref:`learned-comparison`, and for groups, :prf:ref:`grouped-rows`.

    The policy keeps its encoding of the features. Its ``predict_proba`` and ``sample`` take a
    table or one row as a dict, its columns follow ``action_labels``, and it samples labels.

    Args:
        table: As for :func:`evaluate_table`, but not a Dask DataFrame.
        features: The columns that are known before the action is chosen. Numbers, dates and times
            are scaled, and may have empty cells and outliers. Any other is one-hot encoded. With
            none, the method ``"holdout"`` finds the best single action, which is ``best_action``.
        categorical: Features to treat as categories even though they look like numbers or dates.
        available: The column that lists each row's available actions. The policy remembers its
            name, reads it from every table that it is given, and chooses only among those actions.
        time: A column of times or sequence numbers. Give it if the logging policy may have learned
            from earlier rows, so that every split follows time: :prf:ref:`adaptive-logs`.
        learner: As for :func:`learn_certified`. Its contexts are the encoded features: a column of
            ones, each scaled number with its indicators, and then the one-hot categories. With
            many categories they are a SciPy sparse matrix. The policy can be saved only if the
            learner returns policies of this package.

    The other arguments are those of :func:`evaluate_table` and :func:`learn_certified`.

    >>> result = crm.learn_table("shop.csv", features=["device"], value_range=(0, 20))
    >>> result.policy.action_labels
    ('coupon', 'free shipping', 'none')
    """
    from crm._tool.columns import LogColumns
    from crm._tool.evaluate import baseline_of
    from crm._tool.learn import learn_from

    log = action, reward, cost, propensity, value_range, actions, time, available, min_propensity
    columns = LogColumns.checked(*log, group)
    rival = baseline_of(baseline, baseline_action, columns)
    delta = validate.scalar("delta", delta, "(0, 1)")
    explore = validate.scalar("explore", explore, "[0, 1]")
    seed = validate.count("seed", seed, "[0, inf)")
    given = {"features": features, "categorical": categorical}
    names = [list(map(str, _listed(*pair))) for pair in given.items()]
    # The sequential method mixes its fits, which need not agree on one action.
    settings = Settings(
        "sequential" if names[0] else "holdout", delta, explore, seed, learner=learner
    )
    check_plot(plot)
    with progress_line("learn", progress):
        result = learn_from(
            table, columns, names[0], names[1], encoding, settings, rival
        ).certificate
    save_plot(result, plot)
    return result


def _listed(argument: str, given: Iterable[Any]) -> list[Any]:
    if not isinstance(given, Iterable):
        kind = "labels" if argument == "always" else "column names"
        raise ValueError(f"{argument} must be a list of {kind}")
    return [given] if isinstance(given, str) else list(given)
