"""Open a policy file. This is the one module that knows every kind of policy, and every version."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from crm._objects import archive, wording
from crm._objects.archive import Arrays, Header, Location
from crm._objects.fingerprint import Fingerprint
from crm._objects.foreign import AdaptedPolicy
from crm._objects.mixture import ArgmaxPolicy, ExploringMixedLogit, Mixture
from crm._objects.policy import Certificate, Policy
from crm._objects.softmax import PENALTIES, MixedLogitPolicy, SoftmaxPolicy
from crm._objects.units import Units
from crm._tool.encoder import FeatureEncoder, NumericTransform
from crm._tool.policy import TablePolicy


def load_policy(path: Location) -> Policy:
    """Read what a policy's ``save`` wrote, with its certificate if it had one. No code is run.

    >>> crm.SoftmaxPolicy([[0, 1]]).save("policy.npz")
    >>> crm.load_policy("policy.npz")
    SoftmaxPolicy(1 features, 2 actions)
    """
    header, arrays = archive.read(path)
    try:
        if header["version"] < 3:
            header = _as_version_3(header)
        return _policy(header, arrays)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        raise ValueError(f"{path} is a damaged policy file") from None


def _policy(header: Header, arrays: Arrays) -> Policy:
    policy = _READERS[header["kind"]](header, arrays)
    if header.get("fingerprint"):
        policy = policy._with(_fingerprint=Fingerprint(**header["fingerprint"]))
    if header.get("certificate"):
        units = Units(**header["units"])
        return policy._carrying(Certificate(policy=policy, units=units, **header["certificate"]))
    return policy


def _labels(header: Header) -> tuple[str | float, ...] | None:
    labels = header.get("action_labels")
    return tuple(labels) if labels else None


def _softmax(header: Header, arrays: Arrays) -> Policy:
    policy = SoftmaxPolicy(arrays["weights"], action_labels=_labels(header))
    penalties = header.get("penalties", {})
    return policy._with(**{name: penalties.get(name) for name in PENALTIES})


def _mixed_logit(header: Header, arrays: Arrays) -> Policy:
    shared = {
        "mean": arrays["weights"],
        "variance": header["variance"],
        "draws": header["draws"],
        "action_labels": _labels(header),
    }
    if "explore" not in header:
        return MixedLogitPolicy(**shared)
    return ExploringMixedLogit(actions=arrays["actions"], explore=header["explore"], **shared)


def _argmax(header: Header, arrays: Arrays) -> Policy:
    policy = ArgmaxPolicy(
        n_actions=header["n_actions"],
        actions=arrays["actions"],
        weights=arrays["weights"],
        mean=arrays.get("mean"),
    )
    # Arrays that do not fit together fail here, and not in use.
    row = np.ones((1, len(policy.weights)))
    policy.predict_proba(row, action_features=row[None])
    return policy


def _adapted(header: Header, arrays: Arrays) -> Policy:
    model = _policy(header["model"], arrays)
    return AdaptedPolicy(model=model, columns=arrays.get("columns"), known=arrays.get("known"))


def _mixture(header: Header, arrays: Arrays) -> Mixture:
    stages = []
    for index in range(len(header["sizes"])):
        suffix = f"_{index}"
        own = {name.removesuffix(suffix): arrays[name] for name in arrays if name.endswith(suffix)}
        stages.append(_policy(header["stages"][index], own))
    return Mixture(
        stages=stages,
        sizes=header["sizes"],
        n_actions=header["n_actions"],
        explore=header["explore"],
        action_labels=_labels(header),
    )


def _table(header: Header, arrays: Arrays) -> Policy:
    encoding = dict(header["encoding"])
    encoding["shapes"] = {
        name: NumericTransform(**each) for name, each in encoding["shapes"].items()
    }
    return TablePolicy(
        encoder=FeatureEncoder(**encoding),
        mixture=_mixture(header["mixture"], arrays),
        available=header["available"],
        action_labels=_labels(header),
    )


_READERS: dict[str, Callable[[Header, Arrays], Policy]] = {
    "softmax": _softmax,
    "mixed logit": _mixed_logit,
    "argmax": _argmax,
    "adapted": _adapted,
    "mixture": _mixture,
    "table": _table,
}


def _as_version_3(old: Header) -> Header:
    """From the header of a file of version 1 or 2. The arrays are the same in all three."""
    header = dict(old)
    if old["certificate"]:
        # These versions kept later fields apart, and had only words for these two.
        certificate = old["certificate"] | old.get("findings", {})
        if wording.IMPOSSIBLE_WEIGHTS in certificate["warnings"]:
            certificate["withdrawn"] = wording.IMPOSSIBLE_WEIGHTS
        certificate["with_available"] = wording.OFFERS in certificate["assumptions"]
        header["certificate"] = certificate
    if old["kind"] != "mixture":
        return header

    # Only the policies of a user's own learner had headers of their own.
    if "stages" in old:
        header["stages"] = [
            {"kind": "adapted", "model": _as_version_3(model)} for model in old["stages"]
        ]
    else:
        header["stages"] = [{"kind": "argmax", "n_actions": old["n_actions"]} for _ in old["sizes"]]
    if "encoding" not in old:
        return header

    # A table policy was a mixture with an encoding.
    encoding = old["encoding"] | {"shapes": old.get("shapes", {}), "times": old.get("times", {})}
    table = {"kind": "table", "encoding": encoding, "available": old.get("available")}
    return header | table | {"mixture": header}
