"""Turn feature columns into contexts: an intercept, scaled numbers and one-hot categories."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crm._tables.names import Labels
from crm._validation import Floats, Indices, Matrix

NUMERIC_HINT = " If the column holds categories, learn with --categorical."


@dataclass(frozen=True)
class FeatureEncoder:
    """For each numeric column its centre and scale, and for each other column its categories."""

    scales: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]

    @property
    def names(self) -> list[str]:
        return [*self.scales, *self.categories]

    @property
    def hints(self) -> dict[str, str]:
        return dict.fromkeys(self.scales, NUMERIC_HINT)

    @property
    def width(self) -> int:
        return 1 + len(self.scales) + sum(map(len, self.categories.values()))

    @property
    def columns(self) -> dict[str, Indices]:
        """Where each feature lies in the contexts."""
        widths = [1] * len(self.scales) + [len(known) for known in self.categories.values()]
        parts = np.split(np.arange(1, self.width), np.cumsum(widths)[:-1])
        return dict(zip(self.names, parts, strict=True))

    def contexts(self, n: int, numbers: dict[str, Floats], labels: dict[str, Labels]) -> Matrix:
        """A category that the encoder lacks is all zeros, so the other features decide."""
        with np.errstate(over="ignore"):
            scaled = [(numbers[name] - mid) / scale for name, (mid, scale) in self.scales.items()]
        numeric = np.column_stack([np.ones(n), *scaled])
        if not self.categories:
            return numeric
        parts = [sparse.csr_array(numeric)]
        for name, known in self.categories.items():
            column = labels[name].positions_in(known)
            rows = np.flatnonzero(column >= 0)
            parts.append(
                sparse.csr_array((np.ones(len(rows)), (rows, column[rows])), (n, len(known)))
            )
        whole = sparse.hstack(parts, "csr")
        return whole.toarray() if self.width <= 4 * len(self.names) else whole

    def unknown(self, labels: dict[str, Labels]) -> dict[str, int]:
        """For each categorical column, how many rows have a category that the encoder lacks."""
        return {c: int(np.sum(labels[c].positions_in(k) < 0)) for c, k in self.categories.items()}


def centre_and_scale(values: Floats) -> tuple[float, float]:
    size = float(np.abs(values).max()) or 1.0
    spread = float(np.std(values / size))
    return float(np.mean(values / size)) * size, (spread if spread > 1e-14 else 1.0) * size


def unknown_warnings(counts: dict[str, int], n: int, least_share: float = 0) -> list[str]:
    return [
        f"In {count:,} of {n:,} rows, column {name!r} has a category that the policy's encoding "
        "lacks. The other features decide there."
        for name, count in counts.items()
        if count > least_share * n
    ]
