"""Policy files reload whole, are written atomically, and never run code."""

import copy
import io
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crm
from crm._objects import archive
from support.examples import NEWSSTAND
from support.shop import everyone, shop_log

LOG, SHOP = NEWSSTAND.sample(300, np.random.default_rng(0)), pd.DataFrame(shop_log(600))
PHI = np.random.default_rng(0).normal(size=(300, 3, 2))
STORED = Path(__file__).parents[1] / "policy_files"
MAKERS = {
    "softmax": lambda: crm.learn(LOG, "ips-l2", penalty=0.1),
    "greedy": lambda: crm.learn_certified(LOG, explore=0.1).policy,
    "gaussian": lambda: crm.learn_certified(LOG, "pac-bayes").policy,
    "mixed-logit": lambda: crm.MixedLogitPolicy([[0, 1, 2], [1, 0, -1]], 0.7, draws=99),
    "london-sandler": lambda: (
        crm.learn_certified(LOG, "london-sandler", explore=0.1, feature_norm=1).policy
    ),
    "own-learner": lambda: (
        crm.learn_certified(LOG, learner=lambda log: crm.learn(log, "ips-l2", penalty=0.1)).policy
    ),
    "shared": lambda: crm.learn_certified(replace(LOG, action_features=PHI), "pac-bayes").policy,
    "table": lambda: crm.learn_table(SHOP, features=["device"], value_range=(0, 20)).policy,
    "clipped": lambda: crm.learn_table(SHOP, features=["basket"], value_range=(0, 20)).policy,
    "shapes": lambda: (
        crm.learn_table(odd(SHOP), features=["gaps", "tail", "day"], value_range=(0, 20)).policy
    ),
}
TABLE = pd.DataFrame({"action": ["a", "b"] * 50, "reward": [1, 0] * 50, "propensity": 0.5})


def odd(table):
    """Columns with empty cells and a sentinel, with a long tail, and with dates."""
    basket, phone = table.basket, table.device == "phone"
    return table.assign(
        gaps=basket.where(~phone, -9999).where(basket % 4 > 0),
        tail=1.1**basket,
        day=[f"{1 + size % 28:02}.{1 + size // 28:02}.2026" for size in basket],
    )


def contents(kind, policy):
    contexts = [[1, 0], [0, 1], [0.3, -2]]
    if hasattr(policy, "encoder"):
        contexts = odd(pd.DataFrame(everyone())[:: 7 if kind == "shapes" else 19])
    items = np.arange(24).reshape(3, 4, 2) % 5 / 4 if kind == "shared" else None
    return {
        "probabilities": policy.predict_proba(contexts, action_features=items).ravel().tolist(),
        "labels": list(policy.action_labels or ()),
        "certificate": policy.certificate and policy.certificate.to_dict(),
    }


@pytest.mark.parametrize("kind", MAKERS)
def test_round_trip(kind, tmp_path):
    policy = MAKERS[kind]()
    policy.save(tmp_path / "policy")
    again = crm.load_policy(tmp_path / "policy")
    assert contents(kind, again) == contents(kind, policy)
    assert str(again.certificate) == str(policy.certificate)
    assert again._fingerprint == policy._fingerprint
    assert [path.name for path in tmp_path.iterdir()] == ["policy"]


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.stem)
def test_a_stored_file_loses_nothing_when_it_is_saved_in_the_newest_version(path, tmp_path):
    old_header, old_arrays = archive.read(path)
    crm.load_policy(path).save(tmp_path / "again")
    header, arrays = archive.read(tmp_path / "again")
    assert header["version"] == archive.VERSION
    assert arrays.keys() == old_arrays.keys()
    assert all(np.array_equal(arrays[name], old_arrays[name]) for name in arrays)
    if old_header["certificate"]:
        stored = old_header["certificate"] | old_header.get("findings", {})
        assert stored.items() <= header["certificate"].items()


def test_a_stored_certificate_that_gave_no_guarantee_is_still_withdrawn(tmp_path):
    header, arrays = archive.read(STORED / "v1-greedy.npz")
    assert crm.load_policy(STORED / "v1-greedy.npz").certificate.withdrawn is None
    reason = (
        "No guarantee is given, because the mean weight is provably above 1. The propensities are "
        "suspect: rounding, such as 1/3 stored as 0.33, does this. So does a feature that reveals "
        "the action, or a policy that was fitted to the rows that score it."
    )
    header["certificate"]["warnings"] = [reason]
    archive.write(tmp_path / "old", header, arrays)
    certificate = crm.load_policy(tmp_path / "old").certificate
    assert (certificate.withdrawn, certificate.verdict) == (reason, "undecided")


@pytest.mark.parametrize(
    "kind", ["mixed-logit", "london-sandler", "own-learner", "shared", "shapes"]
)
def test_files_of_format_2_open_whole(kind):
    # These files stand for users' own. Never write them again.
    expected = json.loads(
        (STORED / ("v2-shapes.json" if kind == "shapes" else "v2.json")).read_text()
    )[kind]
    expected["probabilities"] = pytest.approx(expected["probabilities"], abs=1e-12)
    found = contents(kind, crm.load_policy(STORED / f"v2-{kind}.npz"))
    # A later release may add fields to a certificate.
    found["certificate"] = found["certificate"] and {
        name: found["certificate"][name] for name in expected["certificate"]
    }
    assert found == expected


def test_a_stored_policy_still_knows_its_training_log():
    policy = crm.load_policy(STORED / "v1-table.npz")
    assert "trained" in str(crm.evaluate_table(SHOP, policy=policy, value_range=(0, 20)))


def test_a_policy_of_version_1_clips_nothing_after_it_is_saved_again(tmp_path):
    crm.load_policy(STORED / "v1-table.npz").save(tmp_path / "again")
    stored = crm.load_policy(tmp_path / "again")
    old, _ = archive.read(STORED / "v1-table.npz")
    centre, scale = old["encoding"]["scales"]["basket"]
    rows = pd.DataFrame({"device": "laptop", "basket": [-9999, 1e9, None]})
    contexts = [[1, z, 1, 0] for z in ((-9999 - centre) / scale, (1e9 - centre) / scale, 0)]
    with pytest.warns(UserWarning, match="In 1 of 3 rows, column 'basket' has an empty cell"):
        assert (
            stored.predict_proba(rows).tolist() == stored.mixture.predict_proba(contexts).tolist()
        )


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "policy.npz"
    crm.SoftmaxPolicy([[1, 2]]).save(path)

    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(OSError, match="policy.npz"):
        crm.SoftmaxPolicy([[3, 4]]).save(path)
    assert crm.load_policy(path).weights.tolist() == [[1, 2]]
    assert list(tmp_path.iterdir()) == [path]


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    whole, path = (STORED / "v1-greedy.npz").read_bytes(), tmp_path / "policy.npz"
    expected, refused = contents("greedy", crm.load_policy(STORED / "v1-greedy.npz")), 0
    for at in range(0, len(whole), 7):
        for broken in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(broken)
            try:
                assert contents("greedy", crm.load_policy(path)) == expected
            except ValueError as error:
                refused += "damaged" in str(error)
    assert refused > len(whole) / 7


def test_a_pickle_and_a_newer_format_are_refused(tmp_path):
    path = tmp_path / "policy.npz"
    header, _ = archive.read(STORED / "v1-softmax.npz")
    archive.write(path, header, {"weights": np.array([[1.0, 2.0]], dtype=object)})
    with pytest.raises(ValueError, match="not a policy file"):
        crm.load_policy(path)
    archive.write(path, header | {"version": archive.VERSION + 1}, {})
    with pytest.raises(ValueError, match="Upgrade"):
        crm.load_policy(path)


def test_changing_a_copy_of_a_result_leaves_the_policy_alone(tmp_path):
    table = crm.learn_table(TABLE.assign(x=1), features="x")
    log = NEWSSTAND.sample(500, np.random.default_rng(0))
    for result in (crm.learn_certified(log), table):
        assert replace(result, lower=0.999).policy.certificate is result
        result.to_dict()["warnings"].append("mine")
        result.policy.save(tmp_path / "policy")
        stored = crm.load_policy(tmp_path / "policy").certificate
        assert stored.lower == result.lower < 0.999 and "mine" not in stored.warnings


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_saving_keeps_the_permissions(tmp_path, mode):
    (path := tmp_path / "policy").touch()
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 12, 34)
    before = path.stat()
    crm.SoftmaxPolicy([[0, 1]]).save(path)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def test_an_old_policy_matches_spellings_exactly_as_it_was_certified():
    policy = crm.load_policy(STORED / "v1-table.npz")
    with pytest.warns(UserWarning, match="has 'Phone', but the policy knows only 'phone'"):
        policy.predict_proba({"device": "Phone", "basket": 9})


REMOVED = object()


def edited(header, place, value):
    changed = copy.deepcopy(header)
    parent = changed
    for step in place[:-1]:
        parent = parent[step]
    if value is REMOVED:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return changed


def write_unchecked(path, header, arrays):
    """As an editor would, with NaN allowed."""
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    path.write_bytes(file.getvalue())


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The header and the arrays of each kind of policy."""
    folder = tmp_path_factory.mktemp("policies")
    for kind, make in MAKERS.items():
        make().save(folder / kind)
    return {kind: archive.read(folder / kind) for kind in MAKERS}


@pytest.mark.parametrize(
    ("kind", "place", "value"),
    [
        ("greedy", ["explore"], 2),
        ("greedy", ["explore"], -0.1),
        ("greedy", ["explore"], True),
        ("greedy", ["sizes"], [0, 0, 0, 0]),
        ("greedy", ["sizes", 0], -1),
        ("greedy", ["sizes", 3], REMOVED),
        ("greedy", ["n_actions"], 4),
        ("greedy", ["action_labels"], ["a", "b"]),
        ("greedy", ["action_labels"], ["a", "b", "a"]),
        ("greedy", ["action_labels"], "abc"),
        ("greedy", ["version"], 2.5),
        ("greedy", ["certificate"], REMOVED),
        ("greedy", ["certificate", "lower"], float("nan")),
        ("greedy", ["certificate", "delta"], 1),
        ("greedy", ["certificate", "warnings"], "text"),
        ("greedy", ["certificate", "terms", "rows"], REMOVED),
        ("greedy", ["units", "high"], 0),
        ("london-sandler", ["explore"], 2),
        ("london-sandler", ["explore"], REMOVED),
        ("table", ["action_labels", 0], "renamed"),
        ("table", ["available"], 1),
        ("table", ["encoding", "categories", "device"], ["phone"]),
        ("table", ["encoding", "categories", "device"], ["phone", "phone"]),
        ("clipped", ["encoding", "scales", "basket", 1], 0),
        ("clipped", ["encoding", "shapes", "basket", "knots"], [2, 1]),
        ("shapes", ["encoding", "times", "day"], "week"),
    ],
)
def test_an_edited_header_is_refused(kind, place, value, stored, tmp_path):
    header, arrays = stored[kind]
    write_unchecked(tmp_path / "policy", edited(header, place, value), arrays)
    with pytest.raises(ValueError, match="damaged"):
        crm.load_policy(tmp_path / "policy")


@pytest.mark.parametrize("kind", MAKERS)
def test_an_edited_array_is_refused(kind, stored, tmp_path):
    header, arrays = stored[kind]
    for name, array in arrays.items():
        out_of_range = np.full_like(array, np.nan if array.dtype == float else -2)
        for wrong in (out_of_range, array.astype(str), array[None, None]):
            write_unchecked(tmp_path / "policy", header, arrays | {name: wrong})
            with pytest.raises(ValueError, match="damaged"):
                crm.load_policy(tmp_path / "policy")


def places(value):
    """The path to every entry of a header, but only to the first item of each list."""
    steps = []
    if isinstance(value, dict):
        steps = list(value)
    elif isinstance(value, list) and value:
        steps = [0]
    for step in steps:
        yield [step]
        for rest in places(value[step]):
            yield [step, *rest]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["softmax", "london-sandler", "own-learner", "shared", "shapes"])
def test_any_mistyped_field_is_refused_or_harmless(kind, stored, tmp_path):
    header, arrays = stored[kind]
    values = [REMOVED, None, True, -1, 0, 2.5, 10**400, float("nan"), "x", [], ["x"], {"x": 1}]
    for place in places(header):
        for value in values:
            write_unchecked(tmp_path / "policy", edited(header, place, value), arrays)
            try:
                policy = crm.load_policy(tmp_path / "policy")
            except ValueError as error:
                assert "damaged" in str(error) or "Upgrade" in str(error)
                continue
            if (place, value) in [(["available"], "x"), (["encoding", "times", "day"], REMOVED)]:
                # These are sound policies, for tables with other columns.
                continue
            found = contents(kind, policy)
            rows = np.reshape(found["probabilities"], (-1, 4 if kind == "shared" else 3))
            assert rows.min() >= 0 and rows.sum(axis=1) == pytest.approx(1), (place, value)
            assert repr(policy) and json.dumps(found, allow_nan=False)
