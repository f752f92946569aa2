from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.base.errors import BadInput
from envbuild.cli.memory import ToolkitName
from envbuild.memory.budget import budget, parse_size
from envbuild.memory.model import TOOLKITS, Topology
from tests.support.cli import causes_in, envbuild, envbuild_json

SPEECH = ["--layers", 5, "--cells", 320, "--features", 120, "--bidirectional"]
sizes = st.integers(1, 4096)
topologies = st.builds(Topology, st.integers(1, 12), sizes, sizes, st.booleans(), sizes, sizes)


def test_eesen_on_a_k520_stays_between_the_limit_that_ran_and_the_one_that_crashed():
    code, report = envbuild_json("memory", *SPEECH, "--gpu", "GRID K520", "--toolkit", "eesen")
    (limit,) = report["limits"]
    assert code == 0
    assert 10_000 <= limit["frames"] < 18_620
    assert f"--frame-num-limit {limit['frames']}" in limit["setting"]


def test_every_toolkit_gets_its_flag():
    text = envbuild("memory", *SPEECH, "--memory", "4GB").stdout
    assert list(ToolkitName) == list(TOOLKITS)
    assert all(
        flag in text for flag in ("--frame-num-limit", "num-chunk-per-minibatch", "--train_batch_size")
    )
    assert "data set does not matter" in text


@given(st.sampled_from(list(TOOLKITS)), topologies, st.integers(1 << 30, 1 << 38))
def test_the_batch_fills_the_memory_and_no_more(toolkit, net, memory):
    limit = budget(toolkit, net, memory, None)
    assert sum(use.at(int(limit.frames * 1.01) + 1) for use in limit.uses) > memory
    assert not limit.frames or sum(use.at(limit.frames) for use in limit.uses) <= memory
    assert limit.batch * limit.sequence_frames <= limit.frames


def test_a_network_too_large_for_the_card_is_a_fault():
    code, report = envbuild_json(
        "memory", "--cells", 20000, "--features", 40, "--memory", "2GB", "--toolkit", "kaldi"
    )
    assert (code, causes_in(report)) == (1, ["out-of-memory"])


@pytest.mark.parametrize("text", ["4GB", "4 GiB", "4g", "4", "4096MiB", " 4.0gb "])
def test_sizes_as_people_type_them(text):
    assert parse_size(text) == 4 << 30


@pytest.mark.parametrize("text", ["", "0GB", "-4GB", "four", "4096", "4kB", "1e9"])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(BadInput):
        parse_size(text)


@pytest.mark.parametrize(
    "arguments", [["--gpu", "7.5"], ["--memory", "4GB", "--layers", 0], ["--measure", "--toolkit", "eesen"]]
)
def test_bad_arguments_exit_2(arguments):
    assert envbuild("memory", *SPEECH, *arguments).returncode == 2


def test_a_trial_that_fails_is_diagnosed(tmp_path):
    (tmp_path / "torch.py").write_text("raise AssertionError('Torch not compiled with CUDA enabled')")
    code, report = envbuild_json(
        "memory", *SPEECH, "--memory", 4, "--measure", env={"PYTHONPATH": str(tmp_path)}
    )
    assert (code, causes_in(report)) == (1, ["cpu-only-build"])


@pytest.mark.parametrize("row", (Path(__file__).parent / "peaks.csv").read_text().split()[1:])
def test_the_pytorch_estimate_stays_near_the_h100_peaks_that_it_was_fitted_to(row):
    """Guards against regression only. The formula was fitted to these rows, so none is held out."""
    layers, cells, features, bidirectional, outputs, sequence_frames, batch, peak = map(int, row.split(","))
    uses = TOOLKITS["pytorch"].uses(Topology(layers, cells, features, bool(bidirectional), outputs, 1))
    estimate = sum(use.at(sequence_frames * batch) for use in uses)
    assert estimate == pytest.approx(peak, rel=0.05, abs=160 << 20)


def test_a_mig_slice_has_its_own_memory_and_not_its_cards():
    _, report = envbuild_json("memory", *SPEECH, "--gpu", "A100-SXM4-40GB MIG 1g.5gb")
    assert report["memory_bytes"] == 5 << 30
