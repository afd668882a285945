"""The trust check on the simulated rig. It needs no network, so none is trained."""

import numpy as np
import pytest
from helpers import write_signals
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample, welch
from scipy.spatial.transform import Rotation

import minekeras
from minekeras.tasks import task_spec
from minekeras.tasks.cutting.rig import Expected
from minekeras.tasks.cutting.simulator import ROCK_SHARE, cutting_run
from minekeras.tasks.cutting.trust.calibration import calibrate
from minekeras.tasks.cutting.trust.check import Check
from minekeras.tasks.cutting.trust.features import Features
from minekeras.tasks.cutting.trust.repairs import triads
from minekeras.tasks.cutting.windowing import make_plan

AUDIO, CURRENT, VIBRATION = range(3)
TIMES = np.arange(2048)[:, None] / 800


def fitted(samples, dataset):
    plan = make_plan(samples, [Expected(**sensor) for sensor in dataset.labels["sensors"]], False, {})
    return Check(plan, calibrate(plan, samples))


def scanned(root):
    dataset = task_spec("cutting").task().scan(root, list, {})
    return next(iter(dataset.splits.values())), dataset


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return scanned(minekeras.simulate("cutting", tmp_path_factory.mktemp("rig") / "data", count=24))


@pytest.fixture(scope="module")
def check(rig):
    return fitted(*rig)


@pytest.fixture(scope="module")
def windows():
    """One window of each of 100 new runs."""
    rng = np.random.default_rng(5)
    runs = [cutting_run(rng, state, 8) for state in [*ROCK_SHARE] * 25]
    parts = (("audio", 2048), ("current", 128), ("vibration", 2048))
    return [np.array([getattr(run, name)[-count:] for run in runs], np.float32) for name, count in parts]


def reasons(check, windows, sensor, change):
    changed = [change(each).astype(np.float32) if at == sensor else each for at, each in enumerate(windows)]
    return list(check.reasons(changed).values())


def turned(axis, degrees):
    return lambda x: x @ Rotation.from_euler(axis, degrees, degrees=True).as_matrix()


def noise(x):
    return x.std(axis=1, keepdims=True) * np.random.default_rng(0).normal(size=x.shape)


def test_new_sound_runs_are_trusted(check, windows):
    assert len(check.reasons(windows)) <= 3


@pytest.mark.parametrize(
    ("sensor", "change", "reason"),
    [
        (
            VIBRATION,
            lambda x: x / 9.80665,
            "units: values are about 9.81 times too low on vibration x, y, z, as with g",
        ),
        (VIBRATION, lambda x: x * 9.80665, "units: values are about 9.81 times too high on vibration x, y, z"),
        (CURRENT, lambda x: x * (1, 1000, 1), "units: values are about 1000 times too high on current b,"),
        (VIBRATION, lambda x: x * (1, -1, 1), "negated: vibration y has"),
        (VIBRATION, lambda x: x[..., [2, 1, 0]], "swapped: vibration x, z seem"),
        (VIBRATION, turned("x", 90), "remounted: vibration y, z point"),
        (VIBRATION, turned("y", 40), "remounted: vibration x, y, z are tilted by about 40 degrees"),
        (VIBRATION, lambda x: x + np.sin(100 * np.pi * TIMES) * (0, 1, 0), "hum: vibration y carries 50 Hz"),
        (AUDIO, lambda x: x + 0.1 * np.sin(120 * np.pi * TIMES), "hum: audio carries 60 Hz"),
        (VIBRATION, lambda x: x.mean(axis=1, keepdims=True) + noise(x), "noise: vibration"),
        (AUDIO, lambda x: 0 * x + 0.03 * np.sin(250 * np.pi * TIMES), "tone: audio is one tone of about 125 Hz"),
        (CURRENT, lambda x: np.add(x, (0, 0, 0.7)), "unfamiliar: current c is"),
        (CURRENT, lambda x: x * (1, np.inf, 1), "missing: samples are lacking from current b:"),
        (CURRENT, lambda x: x * 1e37, "range: "),
    ],
)
def test_a_fault_is_refused_with_its_channel_and_cause(check, windows, sensor, change, reason):
    found = reasons(check, windows, sensor, change)
    assert len(found) >= 95
    assert sum(each.startswith(reason) for each in found) >= 75, found


def test_a_faster_logger_is_as_trusted(check, windows):
    assert len(reasons(check, windows, VIBRATION, lambda x: resample(x, 5120, axis=1))) <= 3


@pytest.mark.parametrize("count", [4, 8])
def test_few_recordings_raise_no_false_alarm_and_still_show_other_units(rig, windows, count):
    check = fitted(rig[0][:: 24 // count], rig[1])
    assert len(check.reasons(windows)) <= 3
    assert len(reasons(check, windows, VIBRATION, lambda x: x / 9.81)) == 100


def test_too_few_windows_give_no_statistics(rig, check, capsys):
    assert calibrate(check._plan, rig[0][:1]) is None
    assert "under 20 windows" in capsys.readouterr().err


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([1, 5, 16, 200]))
def test_rewiring_the_features_is_rewiring_the_samples(seed, channels, samples):
    rng = np.random.default_rng(seed)
    features = Features([Expected("a", list("stuvwxyz")[:channels], samples)], 1)
    series = rng.normal(size=(3, channels, samples)).astype(np.float32)
    order, gains = rng.permutation(channels), rng.choice([-9.81, -1, 0.1, 1], channels)
    sources, factors = features.rewired(order[None], gains[None])
    expected = features.measure([(series[:, order] * gains[:, None]).astype(np.float32)])
    np.testing.assert_allclose(features.measure([series])[:, sources[0]] * factors[0], expected, 1e-3, 1e-4)


def test_band_powers_are_those_of_a_periodogram():
    features, series = Features([Expected("a", ["x"], 256)], 1), np.random.default_rng(0).normal(size=(1, 1, 256))
    taper = np.hanning(258)[1:-1]
    power = welch(series[0, 0], window=taper, scaling="spectrum", return_onesided=False)[1] * taper.mean() ** 2
    *_, mains50, mains60, peak = features.measure([series.astype(np.float32)])[0]
    assert (mains50, mains60, peak) == pytest.approx((power[49:52].mean(), power[59:62].mean(), power.max()), 1e-4)


@pytest.mark.parametrize(
    ("names", "starts"),
    [("wx wy wz ax ay az", [0, 3]), ("amps X_Acc Y_Acc Z_Acc", [1]), ("ch1 ch2 ch3 ch4", [0]), ("a b c", [])],
)
def test_axes_are_known_by_their_names(names, starts):
    features = Features([Expected("imu", names.split(), 100)], 1)
    assert [axes.start for axes in triads(features, features.banks[0])] == starts


def test_a_channel_that_is_never_negative_is_refused_below_zero(tmp_path):
    """Its level varies so widely that a Gaussian reaches well past zero."""
    rng = np.random.default_rng(0)
    for number, amps in enumerate(np.geomspace(0.2, 20, 12)):
        write_signals(tmp_path / f"class{number % 2}/run{number}", {"slow": amps * rng.lognormal(0, 0.2, (200, 1))})
    window = 2 * rng.lognormal(0, 0.2, (1, 16, 1))
    found = fitted(*scanned(tmp_path)).reasons([np.float32(np.r_[window, -window])])
    assert list(found) == [1]
    assert found[1].startswith("negated: slow has")
