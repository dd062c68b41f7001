"""Read a whole table, encode its features, and certify a policy on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crm._certificates.api import Settings, certified_policy
from crm._objects.log import Log
from crm._objects.splits import Splitter
from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.candidates import Always, Candidate, Sight
from crm._tool.columns import LogColumns
from crm._tool.encoder import NUMERIC_HINT, FeatureEncoder, unknown_warnings
from crm._tool.evaluate import check_label
from crm._tool.features import kind_of, measured, zero_filled
from crm._tool.names import Labels, key, lookalikes
from crm._tool.offers import read_offers
from crm._tool.policy import TablePolicy
from crm._tool.sources import batches
from crm._tool.times import read_times
from crm._validation import Bools, dense


def learn_from(
    table: Any,
    columns: LogColumns,
    features: list[str],
    categorical: list[str],
    encoding: str | None,
    settings: Settings,
    baseline: Candidate | None,
) -> TablePolicy:
    _check_features(columns, features, categorical)
    reading = columns.reading(encoding)
    wanted = columns.every_name + features + (baseline.reads if baseline else [])
    read = list(within_limits(batches(table, wanted, reading), columns, len(features)))
    if not (n := sum(map(len, read))):
        raise ValueError("the log has no rows")
    groups = None
    if columns.group is not None:
        groups = _joined([columns.groups(batch) for batch in read]).indices
        splitter = Splitter.by_group(groups, settings.seed)
    elif columns.time is None:
        splitter = Splitter.shuffled(n, settings.seed)
    else:
        splitter = Splitter.by_time(read_times(read, columns.time))
    # The encoder is part of every policy, so it may see only the rows that are never scored.
    unscored = np.zeros(n, dtype=bool)
    unscored[splitter.splits(settings.method)[0].earlier] = True

    kinds = _kinds(read, features, categorical, unscored)
    hints = {name: NUMERIC_HINT for name, kind in kinds.items() if kind == "number"}
    times = {name: kind for name, kind in kinds.items() if kind not in ("number", "category")}
    faults = Faults()
    parts = [columns.read(zero_filled(batch, hints), hints, faults) for batch in read]
    values = {
        name: np.concatenate(
            [
                measured(batch, name, times.get(name), part.numbers, faults)
                for batch, part in zip(read, parts, strict=True)
            ]
        )
        for name in features
        if kinds[name] != "category"
    }
    sights = (Sight(*pair, columns, faults) for pair in zip(read, parts, strict=True))
    plays = [baseline.play(sight) for sight in sights] if baseline else []
    faults.raise_if_any()
    outcomes = np.concatenate([part.outcomes for part in parts])
    propensities = np.concatenate([part.propensities for part in parts])
    labels = {c: _joined([cells.labels(b, c) for b in read]) for c in features if c not in values}
    actions = _joined([part.actions for part in parts])
    offers = [part.offers for part in parts if part.offers is not None]
    del read, parts, sights

    encoder = FeatureEncoder.fitted(values, labels, times, unscored)
    names = columns.declared or sorted(set(actions.names).union(*(part.names for part in offers)))
    check_encoding(encoder, len(names))
    costs = columns.units.costs
    log = Log(
        contexts=encoder.contexts(n, values, labels),
        actions=np.array(actions.names, dtype=object)[actions.indices],
        action_labels=names,
        propensities=propensities,
        rewards=None if costs else outcomes,
        costs=outcomes if costs else None,
        value_range=(columns.units.low, columns.units.high),
        # The splitter hands the rows on in time order, whatever their order in the table.
        time_ordered=splitter.follows_time,
        available=np.vstack([part.mask(names) for part in offers]) if offers else None,
        min_propensity=columns.floor,
        groups=groups,
    )
    if baseline is not None:
        for action in (action for play in plays for action in play.signs.wanted):
            check_label(Always(str(action)), names)
        matrix = np.vstack([dense(play.whole.over(names)) for play in plays if play.whole])
        settings = replace(settings, baseline=matrix, baseline_name=str(baseline.named.description))
    mixture = certified_policy(log, splitter, settings, encoder.columns)
    counts = dict(zip(actions.names, np.bincount(actions.indices).tolist(), strict=True))
    notes = mixture.guarantee.warnings + reading.warnings + lookalikes(names, counts)
    for name, column in labels.items():
        notes += lookalikes(column.names, what=f"In column {name!r}, the categories")
    notes += unknown_warnings(encoder.unknown(values, labels), n, least_share=0.1)
    guarantee = replace(mixture.guarantee, warnings=notes)
    if not features and settings.learner is None:
        best = names[mixture.stages[0].predict_proba([[1.0]]).argmax()]
        guarantee = replace(guarantee, best_action=best, gain_over_constant_lower=None)
    return TablePolicy.of(encoder, replace(mixture, guarantee=guarantee), columns.available)


def _check_features(columns: LogColumns, features: list[str], categorical: list[str]) -> None:
    keys = list(map(key, features))
    if len(set(keys)) < len(keys):
        raise ValueError("features must name no column twice")
    if clash := set(keys) & set(map(key, columns.names)):
        raise ValueError(f"{min(clash)!r} cannot be a feature: it is not known before the action")
    if columns.time is not None and key(columns.time) in keys:
        raise ValueError(
            f"{columns.time!r} cannot be both the time and a feature, because future rows will not "
            "have these values. A column such as the hour of the day can be a feature."
        )
    if columns.available is not None and key(columns.available) in keys:
        raise ValueError(
            f"{columns.available!r} cannot be both the available actions and a feature, because a "
            "list is not one category. To let the policy see what is on offer, add a column for it."
        )
    if columns.group is not None and key(columns.group) in keys:
        raise ValueError(
            f"{columns.group!r} cannot be both the group and a feature, because the guarantee is "
            "for new groups"
        )
    if stray := set(map(key, categorical)) - set(keys):
        raise ValueError(f"categorical names {min(stray)!r}, which is not among the features")


def _kinds(
    read: list[Batch], features: list[str], categorical: list[str], unscored: Bools
) -> dict[str, str]:
    """A scored cell that is not of its column's kind stops the run, and never changes the kind."""
    masks = np.split(unscored, np.cumsum([len(batch) for batch in read])[:-1])
    pairs, forced = list(zip(read, masks, strict=True)), set(map(key, categorical))
    return {
        c: "category"
        if key(c) in forced
        else kind_of([b.columns[c].filter(m) for b, m in pairs], c)
        for c in features
    }


def _joined(parts: Sequence[Labels]) -> Labels:
    position: dict[str, int] = {}
    indices = [
        np.array([position.setdefault(name, len(position)) for name in part.names])[part.indices]
        for part in parts
    ]
    return Labels(list(position), np.concatenate(indices))


MAX_ACTIONS, MAX_WEIGHTS, MAX_CELLS = 1000, 500_000, 50_000_000


def within_limits(read: Iterable[Batch], columns: LogColumns, n_features: int) -> Iterator[Batch]:
    n, actions, hint = 0, set(columns.declared or ()), "Is the action column the right one?"
    if columns.available is not None:
        hint += f" Every label in column {columns.available!r} counts too."
    for batch in read:
        n += len(batch)
        # A label that is not declared, or is empty, is a fault and is reported with the others.
        if not columns.declared:
            actions.update(filter(None, cells.labels(batch, columns.action).names))
            if columns.available is not None:
                actions.update(read_offers(batch, columns.available, Faults()).names)
        _limit("the number of actions", len(actions), MAX_ACTIONS, hint)
        for what, width in (("actions", len(actions)), ("feature columns", n_features)):
            most = f"With {width:,} {what}, use at most {MAX_CELLS // max(width, 1):,} rows."
            _limit(f"rows × {what}", n * width, MAX_CELLS, most)
        _check_weights(1 + n_features, len(actions), "Use fewer features.")
        yield batch


def check_encoding(encoder: FeatureEncoder, n_actions: int) -> None:
    """Which rows the categories come from is known only when all have been read."""
    hint = "Use fewer features."
    if encoder.categories:
        widest = max(encoder.categories, key=lambda name: len(encoder.categories[name]))
        hint = f"Column {widest!r} alone has {len(encoder.categories[widest]):,} categories."
    _check_weights(encoder.width, n_actions, hint)


def _check_weights(width: int, n_actions: int, hint: str) -> None:
    _limit("features × actions, after encoding,", width * n_actions, MAX_WEIGHTS, hint)


def _limit(what: str, size: int, most: int, hint: str) -> None:
    if size > most:
        raise ValueError(f"{what} reaches {size:,}, and the limit for learning is {most:,}. {hint}")
