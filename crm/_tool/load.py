"""The policy file: a NumPy .npz archive of plain arrays, one of which is a JSON header.

No other module knows its keys. Every version that was ever written must stay readable here.
Version 2 added shared weights, mixed logits, stages of other kinds, a column of available actions,
the shapes of numeric features, times, table policies with no features, and certificates for groups
or against another baseline. A policy with none of those is written as version 1, so that older
releases can serve it.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm._objects.archive import VERSION, Arrays, Header, Location, read, write
from crm._objects.fingerprint import Fingerprint
from crm._objects.foreign import AdaptedPolicy
from crm._objects.mixture import ArgmaxPolicy, CertifiedMixedLogit, Mixture
from crm._objects.policies import MixedLogitPolicy, Policy, SoftmaxPolicy
from crm._objects.results import LOGGER, Guarantee
from crm._objects.units import Units
from crm._tool.encoder import FeatureEncoder, Shape
from crm._tool.policy import TablePolicy

_STORABLE = SoftmaxPolicy, MixedLogitPolicy, Mixture
# Version 1 allows a certificate these entries and no others, so the rest are kept beside it.
_CERTIFICATE = """n logged_mean lower upper gain_lower delta assumptions warnings estimate terms
    vacuous method""".split()


def load_policy(path: Location) -> Policy:
    """Read what a policy's ``save`` wrote, with its certificate if it had one. No code is run.

    >>> crm.SoftmaxPolicy([[0, 1]]).save("policy.npz")
    >>> crm.load_policy("policy.npz")
    SoftmaxPolicy(1 features, 2 actions)
    """
    header, arrays = read(path)
    try:
        return _policy_from(header, arrays)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is a damaged policy file") from None


def _policy_from(header: Header, arrays: Arrays) -> Policy:
    labels = header["action_labels"] and tuple(header["action_labels"])
    fingerprint = header["fingerprint"] and Fingerprint(**header["fingerprint"])
    known: dict[str, Any] = {"action_labels": labels, "fingerprint": fingerprint}
    if header["kind"] == "softmax":
        return SoftmaxPolicy(arrays["weights"], **known)
    if header["kind"] == "mixed logit" and not header["certificate"]:
        return MixedLogitPolicy(
            arrays["weights"], header["variance"], draws=header["draws"], **known
        )
    entries = header["certificate"] | header.get("findings", {})
    guarantee = Guarantee(units=Units(**header["units"]), **entries)
    if header["kind"] == "mixed logit":
        parts = arrays["weights"], header["variance"], arrays["actions"], header["explore"]
        return CertifiedMixedLogit(*parts, guarantee, draws=header["draws"], **known)
    sizes, n_actions = header["sizes"], header["n_actions"]
    stages = [_stage_from(header, arrays, index) for index in range(len(sizes))]
    policy = Mixture(stages, sizes, n_actions, header["explore"], guarantee, **known)
    if "encoding" in header:
        return TablePolicy.of(_encoder_from(header), policy, header.get("available"))
    return policy


def _encoder_from(header: Header) -> FeatureEncoder:
    shapes = {name: Shape(**shape) for name, shape in header.get("shapes", {}).items()}
    return FeatureEncoder(**header["encoding"], shapes=shapes, times=header.get("times", {}))


def _stage_from(header: Header, arrays: Arrays, index: int) -> Policy:
    suffix = f"_{index}"
    own = {name.removesuffix(suffix): a for name, a in arrays.items() if name.endswith(suffix)}
    if "stages" in header:
        model = _policy_from(header["stages"][index], own)
        return AdaptedPolicy(model, own.get("columns"), own.get("known"))
    stage = ArgmaxPolicy(header["n_actions"], own["actions"], own["weights"], own.get("mean"))
    # Arrays that do not fit together fail here, and not in use.
    row = np.ones((1, len(stage.weights)))
    stage.predict_proba(row, action_features=row[None])
    return stage


def save_policy(policy: Policy, path: Location) -> None:
    header, arrays = _described(policy)
    shared = any(name.startswith("weights") and a.ndim == 1 for name, a in arrays.items())
    is_new = shared or bool({"variance", "stages", "available", "shapes"} & set(header))
    is_new |= isinstance(policy, TablePolicy) and not policy.encoder.names
    if certificate := policy.certificate:
        is_new |= certificate.baseline != LOGGER or certificate.groups is not None
    write(path, {"version": VERSION if is_new else 1} | header, arrays)


def _described(policy: Policy) -> tuple[Header, Arrays]:
    if not all(isinstance(label, str | int | float) for label in policy.action_labels or ()):
        raise ValueError("action_labels must be text or numbers for a policy to be saved")
    header: Header = {
        "action_labels": policy.action_labels,
        "fingerprint": policy.fingerprint and asdict(policy.fingerprint),
        "certificate": None,
        "units": policy.certificate and asdict(policy.certificate.units),
    }
    if policy.certificate:
        header["findings"] = findings = policy.certificate.to_dict()
        header["certificate"] = {name: findings.pop(name) for name in _CERTIFICATE}
        del findings["verdict"]
    if isinstance(policy, TablePolicy):
        header |= {} if policy.available is None else {"available": policy.available}
        header["encoding"], policy = asdict(policy.encoder), policy.mixture
        # Version 1 allows an encoding neither of these entries.
        added = {name: header["encoding"].pop(name) for name in ("shapes", "times")}
        header |= {name: entry for name, entry in added.items() if entry}
    if isinstance(policy, SoftmaxPolicy):
        return header | {"kind": "softmax"}, {"weights": policy.weights}
    if isinstance(policy, MixedLogitPolicy):
        header |= {"kind": "mixed logit", "variance": policy.variance, "draws": policy.draws}
        if not isinstance(policy, CertifiedMixedLogit):
            return header, {"weights": policy.mean}
        arrays: Arrays = {"weights": policy.mean, "actions": policy.actions}
        return header | {"explore": policy.explore}, arrays
    if not isinstance(policy, Mixture):
        raise ValueError(f"a {type(policy).__name__} cannot be saved by itself")
    header |= {name: getattr(policy, name) for name in ("sizes", "n_actions", "explore")}
    arrays = {}
    for index, stage in enumerate(policy.stages):
        own: dict[str, NDArray[Any] | None]
        if isinstance(stage, ArgmaxPolicy):
            own = {"actions": stage.actions, "weights": stage.weights, "mean": stage.mean}
        elif isinstance(stage, AdaptedPolicy) and isinstance(stage.model, _STORABLE):
            inner, inner_arrays = _described(stage.model)
            header.setdefault("stages", []).append(inner)
            own = {**inner_arrays, "columns": stage.columns, "known": stage.known}
        else:
            raise ValueError(
                "this policy holds models from outside crm, and a policy file holds only numbers, "
                "so that opening one never runs code. Keep it with the tool that you use for "
                "such models, and keep certificate.to_dict() beside it."
            )
        arrays |= {f"{name}_{index}": array for name, array in own.items() if array is not None}
    return header | {"kind": "mixture"}, arrays
