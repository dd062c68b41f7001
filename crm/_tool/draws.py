"""Draw the actions for the rows of a table, so that two tables with one seed do not share draws."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from crm._objects.policy import actions_at
from crm._tool.encoder import plain_spelling
from crm._tool.predict import Prediction
from crm._validation import Floats

# Formats keep different numbers of digits, so a context counts only to a hundredth of its scale.
_STEPS_IN_SCALE = 100
_LARGEST_CONTEXT = 1e15


def draw(
    prediction: Prediction, *, labels: Sequence[str], rng: np.random.Generator
) -> tuple[list[str], Floats]:
    """Each row's action and propensity. A row uses one random number, whatever its batch."""
    levels = rng.random(len(prediction.probabilities))
    indices, propensities = actions_at(prediction.probabilities, levels)
    actions = [labels[index] for index in indices.tolist()]
    for row, listed in prediction.new_actions.items():
        actions[row] = listed[int(levels[row] * len(listed))]
        propensities[row] = 1 / len(listed)
    return actions, propensities


class TableDigest:
    """A hash of a table's rows, which depends on neither its format nor its batches."""

    def __init__(self) -> None:
        # Each part has a hash of its own, because one for all would mix them batch by batch.
        self._hashes: defaultdict[str, hashlib._Hash] = defaultdict(hashlib.sha256)

    def add(self, prediction: Prediction) -> None:
        contexts = sparse.csr_array(prediction.contexts, copy=True)
        values = contexts.data.clip(-_LARGEST_CONTEXT, _LARGEST_CONTEXT)
        contexts.data = np.rint(_STEPS_IN_SCALE * values)
        contexts.eliminate_zeros()
        contexts.sort_indices()
        parts = {
            "row lengths": np.diff(contexts.indptr),
            "positions": contexts.indices,
            "values": contexts.data,
        }
        for name, part in parts.items():
            self._hashes[name].update(part.astype("<i8").tobytes())
        if prediction.offered is not None:
            self._hashes["offered"].update(prediction.offered.tobytes())
        for listed in prediction.new_actions.values():
            self._hashes["new actions"].update(json.dumps(listed).encode())

    def add_column(self, name: str, texts: Sequence[str]) -> None:
        """A column that the policy does not read, such as the ids of the rows."""
        lines = "".join(f"{plain_spelling(text)}\n" for text in texts)
        self._hashes[f"column {name}"].update(lines.encode())

    def generator(self, *, seed: int) -> np.random.Generator:
        digests = [self._hashes[name].digest() for name in sorted(self._hashes)]
        whole = hashlib.sha256(b"".join(digests)).digest()
        return np.random.default_rng([seed, int.from_bytes(whole)])
