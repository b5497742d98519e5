import copy
import datetime
import json
import os
import pickle
import uuid
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastrolf as fr
from fastrolf import archive, snapshots
from fastrolf.kernels.loop.rounds import PolicyState
from tests.play import EVERY, build, fingerprint, play, python, shown, small_problem

FEATURES, MEANS, NOISE = small_problem(rounds=1000)
STORED = Path(__file__).parent / "version-1"


def halfway(name, features=FEATURES):
    policy = build(name, features)
    play(policy, FEATURES, MEANS, NOISE[:500])
    return policy


def through_a_file(policy, folder):
    policy.save(folder / "policy")
    return fr.load(folder / "policy")


@pytest.mark.parametrize("name", EVERY)
def test_saving_pickling_and_copying_continue_bit_for_bit(name, tmp_path):
    straight, policy = build(name, FEATURES), halfway(name)
    expected = play(straight, FEATURES, MEANS, NOISE)[500:]
    twins = through_a_file(policy, tmp_path), pickle.loads(pickle.dumps(policy))
    for twin in (*twins, copy.deepcopy(policy), copy.copy(policy), policy):
        assert play(twin, FEATURES, MEANS, NOISE[500:]) == expected
        assert fingerprint(twin) == fingerprint(straight)
        assert (type(twin), twin.options) == (type(straight), straight.options)


def test_in_another_process_too(tmp_path):
    policies = {name: halfway(name) for name in EVERY}
    for name, policy in policies.items():
        policy.save(tmp_path / name)
    script = """
import sys, pathlib, fastrolf as fr
from tests.play import play, small_problem
features, means, noise = small_problem(rounds=1000)
for path in list(pathlib.Path(sys.argv[1]).iterdir()):
    policy = fr.load(path)
    play(policy, features, means, noise[500:])
    policy.save(path)
"""
    python("-c", script, tmp_path, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"})
    for name, policy in policies.items():
        play(policy, FEATURES, MEANS, NOISE[500:])
        assert fingerprint(fr.load(tmp_path / name)) == fingerprint(policy), name


@pytest.mark.parametrize(("version", "name"), [*((1, name) for name in EVERY), (2, "latent-ucb")])
def test_stored_files_open_whole(version, name):
    folder = STORED.with_name(f"version-{version}")
    expected = json.loads((folder / "expected.json").read_text())[name]
    policy = fr.load(folder / f"{name}.policy")
    table = shown(policy, FEATURES)
    assert policy.labels == tuple("abcdefgh")
    assert policy.enabled.tolist() == [True] * 7 + [False]
    assert policy.counts.tolist() == expected["counts"]
    if (version, name) != (1, "latent-ucb"):  # Its method is not version 1's. See below.
        np.testing.assert_allclose(policy.estimates(*table), expected["estimates"], atol=1e-7)
    assert play(policy, FEATURES, MEANS, NOISE[500:520]) == expected["next"]


def test_a_version_1_latent_ucb_keeps_its_rewards_and_is_refitted(tmp_path):
    expected = json.loads((STORED / "expected.json").read_text())["latent-ucb"]
    policy = fr.load(STORED / "latent-ucb.policy")
    values, arrays = snapshots.capture(policy._state)
    with archive.reading(STORED / "latent-ucb.policy", "policy", 1) as (header, stored):
        for name in PolicyState.fields.keys() - {"stale"}:
            assert values.get(name) == header["state"].get(name)
            np.testing.assert_array_equal(arrays.get(name), stored.get(f"state/{name}"))
    fresh, scatter = fr.LatentUCB(policy.features), policy._settled().scatter
    for arm, count in enumerate(expected["counts"]):  # Rewards with the stored mean and scatter.
        steps = np.arange(count) - (count - 1) / 2
        errors = steps * np.sqrt(scatter[arm] / max(steps @ steps, 0.5))
        fresh.update_many(np.full(count, arm), policy.sample_means[arm] + errors)
    np.testing.assert_allclose(policy.estimates(), fresh.estimates(), atol=1e-7)
    low, high = policy.intervals(0.2)
    assert np.all((low < expected["estimates"]) & (expected["estimates"] < high))
    twin = through_a_file(policy, tmp_path)
    assert play(twin, FEATURES, MEANS, NOISE) == play(policy, FEATURES, MEANS, NOISE)
    assert policy._state.ladder.variances[0] == policy._state.model.hidden


def test_labels_keep_their_types(tmp_path):
    labels = ["=1", 7, 2.5, ("a", 1), datetime.date(2026, 1, 2), pd.Timestamp("2026-01-02 03:04")]
    labels += [uuid.UUID(int=5), None]
    frame = pd.DataFrame(FEATURES, index=pd.Index(labels, dtype=object))
    assert through_a_file(fr.UCB(frame), tmp_path).labels == tuple(labels)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    policy = halfway("ridge")
    policy.save(tmp_path / "policy")
    before = (tmp_path / "policy").read_bytes()
    with pytest.raises(TypeError, match="can't save the label"):
        fr.UCB(fr.as_features(np.eye(1), [object()])).save(tmp_path / "policy")

    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space left"):
        halfway("lasso").save(tmp_path / "policy")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_times_in_nanoseconds_stay_times(tmp_path):
    times = np.array(["2026-01-02", "2026-01-03"], "M8[ns]")
    for labels in (times, list(times)):
        policy = through_a_file(fr.UCB(fr.as_features(np.eye(2), labels)), tmp_path)
        assert policy.labels[0] == datetime.datetime(2026, 1, 2)


def test_the_longest_file_name_will_do(tmp_path):
    fr.UCB(FEATURES).save(tmp_path / ("p" * 255))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fr.UCB(FEATURES).save(pipe)
        (tmp_path / "policy").write_bytes(reader.read())
    assert pipe.is_fifo()
    assert (fr.load(tmp_path / "policy").features == FEATURES).all()


def rewrite(path, **changes):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members["header.json"] = json.dumps(json.loads(members["header.json"]) | changes)
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 3}, "version 3, newer .* upgrade"),
        ({"format": "fastrolf.result"}, "holds a fastrolf.result"),
        ({"policy": "os.system"}, "import or define that class"),
        ({"shape": [10**7, 3]}, "number of arms"),
        ({"options": {"p": 2}}, "p must"),
        ({"state": {}}, "lacks"),
    ],
)
def test_a_changed_header_gets_a_clear_error(tmp_path, changes, cause):
    halfway("ridge").save(tmp_path / "policy")
    rewrite(tmp_path / "policy", **changes)
    with pytest.raises(fr.FormatError, match=cause):
        fr.load(tmp_path / "policy")


def test_truncated_corrupt_and_foreign_files_get_a_clear_error(tmp_path):
    path = tmp_path / "policy"
    halfway("lasso").save(path)
    whole = path.read_bytes()
    np.savez(tmp_path / "other.npz", x=np.ones(3))
    place = whole.index(FEATURES.tobytes())
    flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
    foreign = [(tmp_path / "other.npz").read_bytes(), pickle.dumps(1), b"arm,mean\n"]
    for content in [*(whole[:end] for end in range(0, len(whole), 997)), flipped, *foreign]:
        path.write_bytes(content)
        with pytest.raises(fr.FormatError, match="is damaged or is not a saved policy"):
            fr.load(path)
