import io

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import LedoitWolf

from minekeras.datasets.scenery import mining_face
from minekeras.imaging.noise import add_gaussian
from minekeras.trust import mahalanobis
from minekeras.trust.faults import add_dust
from minekeras.trust.fitness import fit_limits, fit_usual, likely_cause, measure, unfit
from minekeras.trust.frozen import FrozenCheck
from minekeras.trust.novelty import LIT, Seen, fit_regions, score

FACES = [mining_face(np.random.default_rng(seed), 256, 160)[0] for seed in range(16)]
LIMITS = fit_limits([*map(measure, FACES[4:])], 12, any_light=True)


def stamped(image, text="2027-01-05 12:00:00"):
    return cv2.putText(image.copy(), text, (4, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.3, (255, 255, 255))


def code(reason):
    return reason and reason.partition(":")[0]


@pytest.mark.parametrize(
    ("spoil", "unfitted", "fitted"),
    [
        (lambda image, rng: image, None, None),
        (lambda image, rng: image // 8, None, None),
        (lambda image, rng: image * 0, "black", "black"),
        (lambda image, rng: add_gaussian(image * 0 + 10, 0.02, rng), "black", "black"),
        (lambda image, rng: stamped(image * 0, "12:00"), "black", "black"),
        (lambda image, rng: cv2.add(image, (245,) * 3), "blown_out", "blown_out"),
        (lambda image, rng: image * 0 + 128, "fogged", "fogged"),
        (lambda image, rng: add_dust(image, 0.85, rng), None, "fogged"),
        (lambda image, rng: cv2.GaussianBlur(image, (0, 0), 4), None, "blurred"),
        (lambda image, rng: add_gaussian(image, 0.2, rng), None, "noisy"),
    ],
)
def test_each_fault_is_named(spoil, unfitted, fitted):
    for face in FACES[:4]:
        found = measure(spoil(face, np.random.default_rng(0)))
        assert (code(unfit(found, {})), code(unfit(found, LIMITS))) == (unfitted, fitted)


def test_noise_is_measured_as_its_deviation():
    grey = np.random.default_rng(0).normal(128, 10, (300, 400, 1)).round().astype(np.uint8)
    assert measure(grey.repeat(3, axis=2)).noise == pytest.approx(10, rel=0.06)


@given(st.sampled_from([1, 2, 3, 7, 64, 900]), st.sampled_from([1, 2, 5, 33, 2000]), st.integers(0, 255))
def test_any_size_is_measured(height, width, top):
    image = np.random.default_rng(0).integers(top + 1, size=(height, width, 3), dtype=np.uint8)
    assert np.isfinite(measure(image)).all()


def test_a_cause_is_named_only_if_it_stands_out():
    usual = fit_usual([*map(measure, FACES)])
    assert code(likely_cause(measure(FACES[0]), usual)) == "unfamiliar"
    assert code(likely_cause(measure(cv2.GaussianBlur(FACES[0], (0, 0), 3)), usual)) == "blurred"


def test_the_distance_is_scikit_learns():
    rng = np.random.default_rng(0)
    features, new = np.split(rng.normal(size=(60, 12)) @ rng.normal(size=(12, 12)), [40])
    fit = mahalanobis.Gaussian.restored(mahalanobis.Gaussian.of(features).stored())
    np.testing.assert_allclose(fit.distance(new) ** 2, LedoitWolf().fit(features).mahalanobis(new), rtol=1e-4)


@pytest.mark.parametrize("count", [6, 10, 40, 400])
def test_few_samples_do_not_cry_wolf_and_a_fault_is_seen_early(count):
    rng = np.random.default_rng(count)
    mixing, shift = rng.normal(size=(8, 24)), np.eye(24)[0]

    def seen(size, offset=0):
        features = rng.normal(size=(size, 8)) @ mixing + rng.normal(0, 0.3, (size, 24)) + offset * shift
        return Seen(features, np.arange(size))

    regions = fit_regions({LIT: seen(count)}, {"blur": seen(count, 6)}, seen(2))
    assert np.mean(score(regions, seen(2000).features) > 1) < 0.03
    assert np.mean(score(regions, seen(2000, 4 if count > 100 else 40).features) > 1) > 0.95


@pytest.mark.parametrize("features", [np.eye(5), np.ones((30, 5)), np.full((30, 5), np.nan)])
def test_too_few_or_useless_features_give_no_regions(features):
    seen = Seen(features, np.arange(len(features)))
    assert fit_regions({LIT: seen}, {}, seen) == []


def filmed(frozen_from, codec=None, noise=3, frames=100, **options):
    """Four seconds of a still scene with a running clock."""
    rng, pictures = np.random.default_rng(0), []
    for number in range(frames):
        if number <= frozen_from:
            grain = rng.normal(0, noise, (160, 256, 1))
        pictures.append(stamped(np.clip(FACES[0] + grain, 0, 255).astype(np.uint8), f"12:00:{number / 25:05.2f}"))
    if codec is None:
        return pictures
    with av.open(file := io.BytesIO(), "w", format="matroska") as video:
        stream = video.add_stream(codec, 25, options=options, width=256, height=160)
        for frame in [*(av.VideoFrame.from_ndarray(picture) for picture in pictures), None]:
            video.mux(stream.encode(frame))
    with av.open(io.BytesIO(file.getvalue())) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def frozen(pictures, rate=25):
    check = FrozenCheck()
    return [check.see(picture, number / rate) is not None for number, picture in enumerate(pictures)]


@pytest.mark.parametrize(
    "coding", [{}, {"codec": "libx264", "crf": "20", "g": "25"}, {"codec": "mpeg4", "b": "2M", "g": "12"}]
)
def test_a_frozen_picture_is_told_from_a_still_scene(coding):
    assert not any(frozen(filmed(100, **coding)))
    found = frozen(filmed(30, **coding))
    assert not any(found[:31])
    assert all(found[60:])


def test_a_still_scene_whose_noise_the_codec_removes_is_not_frozen():
    assert not any(frozen(filmed(100, "libx264", noise=1, crf="30", g="50", tune="zerolatency")))


def test_a_picture_that_never_moved_is_frozen_until_it_does():
    assert frozen([FACES[0]] * 5 + FACES[1:3], rate=1) == [False] * 3 + [True] * 2 + [False] * 2
