"""What every model of every task must do. A model in the registry is tested here without another line."""

import csv

import numpy as np
import pytest
from tiny import SMALL, tiny

import minekeras
from minekeras.contracts.scanning import scan
from minekeras.networks.calls import call_model
from minekeras.tasks import TASKS, task_spec
from minekeras.trust.graph import with_novelty

# A network that several tasks offer is tested with the first of them.
OWNERS = {model.builder: (task, name) for task in reversed(TASKS) for name, model in task_spec(task).models.items()}
MODELS = [
    pytest.param(task, name, marks=[] if name == "lite" else pytest.mark.system)
    for task in TASKS
    for name, model in task_spec(task).models.items()
    if OWNERS[model.builder][0] == task
]
# The first model of each task that trains in each way.
_WAYS = {(task, task_spec(task).model(name).training): name for task, name in (each.values for each in MODELS[::-1])}
TRAININGS = [each for each in MODELS if each.values in [(task, name) for (task, _), name in _WAYS.items()]]


def simulate(task, folder, seed=0):
    return minekeras.simulate(task, folder, count=12, seed=seed, **SMALL[task])


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return {task: simulate(task, tmp_path_factory.mktemp(task)) for task in TASKS}


@pytest.mark.parametrize("task", TASKS)
def test_the_simulator_is_seeded_and_passes_check(task, simulated, tmp_path):
    def contents(folder):
        return [path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()]

    assert contents(simulate(task, tmp_path / "same")) == contents(simulated[task])
    assert contents(simulate(task, tmp_path / "other", seed=1)) != contents(simulated[task])
    assert minekeras.check(task, simulated[task])["problems"] == []


@pytest.mark.parametrize(("task", "name"), MODELS)
def test_a_model_learns_reloads_and_exports(task, name, simulated, tmp_path, monkeypatch):
    import keras

    monkeypatch.setattr("minekeras.training.loop.save_model", lambda *_: None)  # Only the last file is read.
    spec = task_spec(task)
    run = minekeras.train(task, simulated[task], tmp_path, model=name, **tiny(task, name))
    reloaded, exported = keras.saving.load_model(run.path / "model.keras"), minekeras.load(run)
    dataset = scan(exported.task, simulated[task], {}, manifest=exported.manifest)
    samples = dataset.splits["all"]
    if spec.models[name].solved:
        scorer = exported.task.scorer(dataset, {}, exported.manifest)
        assert (
            scorer.summarise([scorer.tally(each, exported.predict_sample(each)) for each in samples])[spec.score] > 0.8
        )
    else:
        with (run.path / "history.csv").open() as file:
            # The losses of a GAN need not fall, but its distance from the data must.
            sign = -1 if spec.higher_is_better else 1
            losses = [float(row.get("loss") or sign * float(row[f"val_{spec.score}"])) for row in csv.DictReader(file)]
        assert np.mean(losses[-3:]) < losses[0] - 0.1 * abs(losses[0])

    feed = exported.feed(exported.task.source(samples[0]))
    # Two samples at once, and an odd size wherever the model leaves a size open.
    cuts = [
        tuple(slice(37 + 8 * axis if size is None else None) for axis, size in enumerate(x.shape))
        for x in reloaded.inputs
    ]
    odd = [np.concatenate([batch[:1], batch[:1] / 2])[cut] for batch, cut in zip(feed, cuts, strict=True)]
    scored = with_novelty(reloaded, exported.manifest.trust)
    for inputs in (feed, odd):
        expected = call_model(scored, inputs)
        for mine, theirs in zip(exported.network(*inputs), expected, strict=True):
            assert mine.shape == tuple(theirs.shape)
            assert np.isclose(mine, theirs, rtol=1e-3, atol=1e-3).mean() > 0.99


@pytest.mark.usefixtures("unoptimised_graphs")
@pytest.mark.parametrize(("task", "name"), TRAININGS)
def test_a_created_model_fits_its_data_set_and_reloads(task, name, simulated, tmp_path):
    import keras

    options = {key: value for key, value in tiny(task, name).items() if key not in ("epochs", "precision")}
    model = minekeras.create_model(
        task,
        name,
        data=simulated[task] if task == "cutting" else None,
        **options
        | ({} if task in ("cutting", "enhance") else {"classes": minekeras.check(task, simulated[task])["classes"]}),
    )
    data, before = minekeras.make_dataset(task, simulated[task], model=model, batch_size=4), model.get_weights()
    validation = minekeras.make_dataset(task, simulated[task], model=model, split="val")
    history = model.fit(data.take(2), validation_data=validation, verbose=0).history
    assert name in minekeras.list_models(task) and len(data) >= 2
    assert {"loss", "val_loss"} <= history.keys() and np.isfinite(list(history.values())).all()
    assert not all(map(np.array_equal, before, model.get_weights(), strict=True))
    model.save(tmp_path / "model.keras")
    x, again = next(iter(validation))[0], keras.saving.load_model(tmp_path / "model.keras", compile=False)
    np.testing.assert_allclose(again(x), model(x), atol=1e-4)
