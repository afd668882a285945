import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from minekeras.scores.boxes import iou
from minekeras.tasks.detect import augment
from minekeras.tasks.detect.anchors import COCO, fit_anchors
from minekeras.tasks.detect.simulator import LUX, speckle, speckle_scene


def disc_scene(rng):
    """A black image with one red ellipse, and its box."""
    (x, y), (a, b) = rng.integers(40, 88, 2).tolist(), rng.integers(12, 30, 2).tolist()
    image = cv2.ellipse(np.zeros((128, 128, 3), np.uint8), (x, y), (a, b), 0, 0, 360, (255, 0, 0), -1)
    return image, np.array([[x - a, y - b, x + a + 1, y + b + 1, 1.0]])


def red(image):
    return image[..., 0].astype(int) - image[..., 1] > 100


def red_box(image):
    x, y, width, height = cv2.boundingRect(red(image).view(np.uint8))
    return np.array([[x, y, x + width, y + height]])


@given(st.integers(0, 999), st.floats(0, 360))
def test_a_turned_box_fits_its_turned_object(seed, degrees):
    image, boxes = augment.rotate(disc_scene(np.random.default_rng(seed)), degrees)
    assert np.abs(boxes[:, :4] - red_box(image)).max() <= 2


def test_a_quarter_turn_is_exact():
    image = np.zeros((20, 20, 3), np.uint8)
    image[2:5, 10:18, 0] = 255
    turned, boxes = augment.rotate((image, np.array([[10, 2, 18, 5, 0.0]])), 90)
    assert np.array_equal(turned, np.rot90(image))
    assert boxes[:, :4] == pytest.approx(red_box(turned))


@pytest.mark.parametrize("name", augment.AUGMENTATIONS)
def test_boxes_stay_on_their_objects(name):
    rng, inside, filled = np.random.default_rng(0), [], []
    for _ in range(150):
        image, boxes = augment.AUGMENTATIONS[name](disc_scene(rng), lambda: disc_scene(rng), (160, 96), rng)
        assert image.shape == (96, 160, 3)
        assert (boxes[:, 4] == 1).all()
        covered = np.zeros((96, 160), bool)
        for left, top, right, bottom, _ in boxes.round().astype(int):
            covered[top:bottom, left:right] = True
            filled.append(red(image)[top:bottom, left:right].mean())
        inside.append(((red(image) & covered).sum(), red(image).sum()))
    assert np.divide(*np.sum(inside, axis=0)) > 0.96
    assert np.mean(filled) > 0.72  # An ellipse fills 0.785 of its box.


def test_cut_mix_trims_drops_and_adds_boxes():
    first = np.zeros((50, 50, 3), np.uint8), np.array([[10, 10, 30, 20, 0], [22, 22, 28, 28, 0], [0, 30, 30, 50, 0.0]])
    second = np.ones((50, 50, 3), np.uint8), np.array([[30, 30, 50, 50, 1], [0, 0, 21, 10, 1.0]])
    image, boxes = augment.cut_mix(first, second, (20, 0, 45, 40))
    assert boxes.tolist() == [[10, 10, 20, 20, 0], [0, 30, 30, 50, 0], [30, 30, 45, 40, 1]]
    assert image[..., 0].sum() == 25 * 40


@pytest.mark.parametrize("patterns", [1, 4])
def test_speckle_intensity_is_gamma_distributed(patterns):
    intensity = speckle(np.random.default_rng(0), (512, 512), 4, patterns)
    assert intensity.mean() == pytest.approx(1, abs=0.02)
    assert intensity.std() == pytest.approx(patterns**-0.5, rel=0.03)
    assert stats.kstest(intensity[::8, ::8].ravel(), stats.gamma(patterns, scale=1 / patterns).cdf).pvalue > 0.01


def test_speckle_grains_follow_the_airy_pattern():
    from scipy.special import j1

    centred = speckle(np.random.default_rng(0), (512, 512), 8) - 1
    for lag in (2, 4, 7, 10):
        found = np.mean(centred * np.roll(centred, lag, 1)) / centred.var()
        assert found == pytest.approx((2 * j1(np.pi * lag / 8) / (np.pi * lag / 8)) ** 2, abs=0.04)


def test_coal_has_more_contrast_and_more_light_brightens_the_belt():
    contrasts, belts = [], []
    for seed in range(12):
        image, boxes = speckle_scene(np.random.default_rng(seed), 256, (0, 1), LUX[seed // 2])
        detail = np.abs(cv2.Laplacian(image[..., 0], cv2.CV_32F)) / (cv2.blur(image[..., 0], (5, 5)) + 1.0)
        middles = ((boxes[:, :2] + boxes[:, 2:4]) / 2).astype(int)
        contrasts.append([detail[y - 10 : y + 10, x - 10 : x + 10].mean() for x, y in middles])
        belts.append(np.median(image))
        assert boxes[0, 1] < boxes[1, 1]
    assert np.divide(*np.mean(contrasts, axis=0)) > 1.5
    assert np.corrcoef(belts, np.repeat(LUX, 2))[0, 1] > 0.8


def test_anchors_find_clusters():
    sides = np.repeat(COCO, 20, axis=0) * np.random.default_rng(0).uniform(0.97, 1.03, (180, 2))
    assert np.allclose(sorted(fit_anchors(sides), key=math.prod), sorted(COCO, key=math.prod), rtol=0.03)


@pytest.mark.parametrize(("variant", "published"), [("n", 1_872_157), ("s", 7_235_389)])
def test_yolov5_has_its_published_size(variant, published):
    from minekeras.tasks.detect.models import yolov5

    model = yolov5(80, (640, 640, 3), variant)
    assert sum(math.prod(weight.shape) for weight in model.trainable_weights) == published
    assert model.output_shape == (None, 25_200, 85)


def test_complete_iou_by_hand():
    from minekeras.tasks.detect.losses import complete_iou

    first, second = np.array([[0, 0, 40, 20]], "f"), np.array([[20, 0, 40, 40]], "f")
    shape = 4 / math.pi**2 * (math.atan(2) - math.atan(0.5)) ** 2
    assert iou(first, second) == pytest.approx(1 / 3)
    assert float(complete_iou(first, second)[0]) == pytest.approx(1 / 3 - 200 / 3200 - shape**2 / (2 / 3 + shape), 1e-3)


def test_yolo_trains_three_cells_of_each_fitting_anchor():
    import tensorflow as tf

    from minekeras.tasks.detect.losses import YoloLoss

    # Only the anchor of 10x13 is within a factor of 4. The centre is right of and above the middle of cell (2, 1).
    truth, rows = np.array([[[19.5, 8, 24.5, 12, 1], [0] * 5]], "f"), tf.Variable(np.zeros((1, 252, 7), "f"))
    with tf.GradientTape() as tape:
        loss = YoloLoss((64, 64))(truth, rows)
    trained = np.flatnonzero(tape.gradient(loss, rows)[0, :, 6])
    assert trained.tolist() == [3 * (8 * y + x) for x, y in ((2, 0), (2, 1), (3, 1))]


def test_the_builder_and_the_loss_work_with_plain_fit():
    from minekeras.tasks.detect.losses import AlignedLoss
    from minekeras.tasks.detect.models import lite

    images, boxes = zip(*(speckle_scene(np.random.default_rng(seed), 64) for seed in range(4)), strict=True)
    truth = np.array(boxes, "f") * np.array([1, 1, 1, 0], "f")[:, None, None]  # The last image counts as empty.
    model = lite(2, (64, 64, 3), 4)
    model.compile("adam", AlignedLoss((64, 64)))
    losses = model.fit(np.array(images, "f"), truth, epochs=30, verbose=0).history["loss"]
    assert losses[-1] < 0.9 * losses[0]
