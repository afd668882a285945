import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minekeras import UserError
from minekeras.datasets.sample import Sample
from minekeras.datasets.splits import hold_out, image_signature, near_copies
from minekeras.tasks.segment.simulator import mining_face


def samples(looks, scenes=None):
    """Samples with equal numbers in `looks` are near-copies."""
    return [Sample(str(i), f"hash{i}", scenes[i] if scenes else "", np.eye(64)[look]) for i, look in enumerate(looks)]


@given(st.lists(st.integers(0, 20), min_size=2, max_size=60).filter(lambda looks: len(set(looks)) > 1))
def test_near_copies_stay_on_one_side(looks):
    training, validation = hold_out(samples(looks))
    assert training and validation
    assert sorted(int(sample.name) for sample in training + validation) == list(range(len(looks)))
    assert not list(near_copies(training, validation))


def test_scenes_stay_whole():
    training, validation = hold_out(samples(range(40), [f"scene{i % 8}" for i in range(40)]))
    assert not {sample.scene for sample in training} & {sample.scene for sample in validation}


def test_a_fixed_camera_validates_on_its_last_frames():
    assert [sample.name for sample in hold_out(samples([0] * 20))[1]] == ["17", "18", "19"]


def test_what_the_first_model_saw_does_not_validate():
    _, validation = hold_out(samples(range(20)), seen={f"hash{i}" for i in range(5, 20)})
    assert len(validation) == 3
    assert all(int(sample.name) < 5 for sample in validation)


def test_one_sample_cannot_be_split():
    with pytest.raises(UserError, match="two different samples"):
        hold_out(samples([0]))


def test_a_signature_survives_what_copying_does():
    image, other = (mining_face(np.random.default_rng(seed))[0] for seed in (0, 1))
    compressed = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_COLOR)
    pictures = [image, compressed, cv2.resize(image, (400, 240)), (image * 0.7).astype(np.uint8), other]
    first, *rest = (Sample("", str(i), "", image_signature(picture)) for i, picture in enumerate(pictures))
    assert [matches.tolist() for _, matches in near_copies([first], rest)] == [[0, 1, 2]]
