"""Nothing replaces a file that is not its own, or a certified policy by an uncertified one."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crm
from crm._tool import cli
from support.shop import shop_log

SHOP = pd.DataFrame(shop_log(600))
LEARN = "learn log.csv --range 0 20 --features device"
STORED = Path(__file__).parents[1] / "policy_files"
PLAIN = crm.SoftmaxPolicy([[0, 1]])


@pytest.fixture(scope="module")
def result():
    return crm.learn_table(SHOP, features=["device"], value_range=(0, 20))


@pytest.fixture(autouse=True)
def log_file(command):
    SHOP.to_csv("log.csv")


def with_certificate(result, **changes):
    return result.policy._carrying(replace(result, **changes))


def test_save_keeps_a_file_that_is_no_policy():
    np.savez_compressed("arrays.npz", header=np.arange(3))
    for path in (Path("log.csv"), Path("arrays.npz")):
        before = path.read_bytes()
        with pytest.raises(ValueError, match="not a policy file.*force=True"):
            PLAIN.save(path)
        assert path.read_bytes() == before
        PLAIN.save(path, force=True)
        assert crm.load_policy(path).weights.tolist() == [[0, 1]]


def test_save_keeps_a_guarantee(result):
    vacuous = with_certificate(result, vacuous=True)
    for weaker in (PLAIN, vacuous, with_certificate(result, withdrawn="a reason")):
        result.policy.save("policy")
        with pytest.raises(ValueError, match="its policy has a guarantee, and the new one has"):
            weaker.save("policy")
        assert crm.load_policy("policy").certificate.to_dict() == result.to_dict()
        weaker.save("policy", force=True)
        weaker.save("policy")
        assert str(crm.load_policy("policy").certificate) == str(weaker.certificate)


def test_learn_keeps_a_guarantee_unless_it_is_forced(command, result):
    result.policy.save("policy")
    SHOP.assign(reward=0).to_csv("log.csv")
    assert "a vacuous guarantee. Choose another name, or add --force" in command(
        f"{LEARN} --out policy", fails=True
    )
    assert crm.load_policy("policy").certificate.lower == result.lower
    command(f"{LEARN} --out policy --force")
    assert crm.load_policy("policy").certificate.vacuous


@pytest.mark.parametrize("name", ["v1-table.npz", "v2-shapes.npz"])
@pytest.mark.parametrize("length", [0, 70, 150, 400, 2000, -1])
def test_a_cut_policy_file_is_replaced(command, result, name, length):
    Path("policy").write_bytes((STORED / name).read_bytes()[:length])
    command(f"{LEARN} --out policy")
    assert crm.load_policy("policy").certificate.lower == result.lower


@pytest.mark.parametrize("name", ["gain.png", "gain.svg", "gain.pdf"])
def test_a_plot_replaces_only_a_plot(name, result):
    from matplotlib.figure import Figure

    crm.plot(result, name)
    crm.plot(result, name)
    document_with_picture = b"%PDF-1.5\n" + Path(name).read_bytes()
    Figure().savefig(name)
    for content in (Path(name).read_bytes(), document_with_picture):
        Path(name).write_bytes(content)
        with pytest.raises(ValueError, match="not marked as a picture.*force=True"):
            crm.plot(result, name)
        assert Path(name).read_bytes() == content
        crm.plot(result, name, force=True)
        assert b"bayesian-crm plot" in Path(name).read_bytes()


def test_a_failed_plot_keeps_the_old_one(result, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    crm.plot(result, "gain.svg")
    before = Path("gain.svg").read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="gain.svg"):
        crm.plot(replace(result, baseline="another"), "gain.svg")
    assert Path("gain.svg").read_bytes() == before
    assert sorted(os.listdir()) == ["gain.svg", "log.csv"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--out paper.pdf", "not a policy file"),
        ("--out policy --plot paper.pdf", "not marked as a picture"),
        ("--out gone/policy", "its folder does not exist"),
        ("--force --out locked.svg", "the file is read-only"),
        ("--force --out policy --plot locked.svg", "the file is read-only"),
        ("--force --out locked/policy", "its folder is read-only"),
        ("--force --out loop", "must name a file"),
        ("--force --out log.csv", "a log that is being read"),
        ("--force --out policy --plot link.png", "a log that is being read"),
    ],
)
def test_a_bad_target_is_found_before_any_learning(command, monkeypatch, options, words):
    Path("paper.pdf").write_text("%PDF-1.5")
    Path("locked.svg").touch(mode=0o444)
    Path("locked").mkdir(mode=0o555)
    Path("loop").symlink_to("loop")
    Path("link.png").symlink_to("log.csv")
    monkeypatch.delattr(cli, "learn_table")
    assert words in command(f"{LEARN} {options}", fails=True)


def test_a_log_that_a_pattern_finds_is_kept_too(command):
    assert "a log that is being read" in command("learn *.csv --out log.csv --force", fails=True)


@pytest.mark.parametrize("options", ["--out new", "--out old --force", "--out new --json"])
def test_a_withdrawn_result_is_printed_and_never_saved(result, monkeypatch, capsys, options):
    result.policy.save("old")
    before = Path("old").read_bytes()
    withdrawn = with_certificate(result, withdrawn="a reason").certificate
    monkeypatch.setattr(cli, "learn_table", lambda *table, **options: withdrawn)
    assert cli.main(f"{LEARN} {options}".split()) == 3
    expected = json.dumps(withdrawn.to_dict()) if "--json" in options else str(withdrawn)
    assert capsys.readouterr().out == f"{expected}\n"
    assert Path("old").read_bytes() == before and not Path("new").exists()


def test_one_withdrawn_candidate_gives_a_comparison_status_3(result, capsys):
    result.policy.save("policy")
    assert cli.main("compare log.csv --range 0 20 --uniform 3 --policy policy --json".split()) == 3
    reports = json.loads(capsys.readouterr().out).values()
    assert [report["withdrawn"] is None for report in reports] == [True, False]
