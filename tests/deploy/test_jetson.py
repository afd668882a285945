"""The Jetson bundle. The system tests need the two old Pythons that `.ci/jetson` makes."""

import gc
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest
from helpers import rows, run_command, save, scene
from tiny import SMALL, tiny

import minekeras
from minekeras import UserError
from minekeras.deploy.jetson.operators import faults
from minekeras.runs.folder import starter_names
from minekeras.runs.manifest import Manifest
from minekeras.tasks import TASKS, make_predictor, task_spec

# Where it is not the first of the task's published models.
MAIN = {"laser": "rceau-net", "cutting": "resnet"}
MODELS = [(task, "lite") for task in TASKS] + [
    (task, MAIN.get(task) or next(name for name, model in task_spec(task).models.items() if model.paper))
    for task in TASKS
]
IMAGE = scene(0, size=(80, 60))[0]


def old_python(variable):
    if not os.environ.get(variable):
        pytest.skip(f'{variable} is not set; run eval "$(.ci/jetson)"')
    return os.environ[variable]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return minekeras.export("texture", tmp_path_factory.mktemp("made"), "jetson", frame="80x60")


@pytest.fixture
def bundle(made, tmp_path):
    return shutil.copytree(made, tmp_path / "bundle")


def same(model, image=IMAGE):
    expected = minekeras.load("texture").predict(image).raw.probabilities
    return model.predict(image).raw.probabilities == pytest.approx(expected, abs=1e-4)


def test_the_onnx_graph_is_fixed_at_the_frame(made):
    graph = onnx.load(made.path / "model.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert [size.dim_value for size in graph.graph.input[0].type.tensor_type.shape.dim] == [1, 60, 80, 3]
    assert made.inputs == {"image": [1, 60, 80, 3]}
    assert [each.version for each in graph.opset_import if not each.domain] == [13]


@pytest.mark.parametrize(
    ("inputs", "body", "fault"),
    [
        ("float[1,1,4,4] x", "y = Relu(x)", None),
        ("float[N,1,4,4] x", "y = Relu(x)", "fixed shape"),
        ("uint8[1,1,4,4] x", "y = Cast<to=1>(x)", "not float32"),
        ("float[1,1,4,4] x", "y = Mod<fmod=1>(x, x)", "not supported"),
        ("float[1,1,4,4] x, float[4] s", "y = Resize(x, , s)", "s to be a constant"),
        ("float[1,1,4,4] x", "i = Cast<to=6>(x) m = MatMul(i, i) y = Cast<to=1>(m)", "cannot take INT32"),
        (
            "float[1,1,4,4] x",
            "s = Constant<value=float[4]{1,1,1,1}>() "
            'y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn", nearest_mode="floor">(x, , s)',
            "mode",
        ),
    ],
)
def test_what_tensorrt_refuses_is_found(inputs, body, fault):
    text = f'<ir_version: 7, opset_import: ["": 13]> g ({inputs}) => (float[1,1,4,4] y) {{ {body} }}'
    found = faults(onnx.parser.parse_model(text))
    assert fault in " ".join(found) if fault else found == []


def test_the_pipe_runs_no_script_of_the_bundle_and_outlives_its_runner(bundle, monkeypatch, capsys):
    for name in ("runner.py", "numpy.py", "sitecustomize.py"):
        (bundle / name).write_text("raise SystemExit('a script of the bundle ran')")
    monkeypatch.chdir(bundle)
    model = minekeras.load(".", python=sys.executable, engine="onnxruntime")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda seed: same(model, scene(seed, size=(80, 60))[0]), range(8)))
    assert capsys.readouterr().err == ""
    assert same(model, IMAGE[:50]) and same(model, IMAGE[:40])
    assert capsys.readouterr().err.count("--frame") == 1

    model.network._fixed._process.kill()
    with pytest.raises(UserError, match="it stopped"):
        model.predict(IMAGE)
    assert same(model)
    process, model = model.network._fixed._process, None
    gc.collect()
    assert process.poll() is not None


def test_an_engine_that_is_absent_or_wrong_is_refused(bundle):
    with pytest.raises(UserError, match="cannot be started"):
        minekeras.load(bundle, python=bundle / "no-python")
    with pytest.raises(UserError, match=r"model\.engine is missing"):
        minekeras.load(bundle, engine="tensorrt")
    with pytest.raises(UserError, match="for a bundle"):
        minekeras.load("texture", python=sys.executable)
    sample = dict(np.load(bundle / "sample.npz"))
    for name in (name for name in sample if name.startswith("output_1")):
        sample[name].flat[5] += 0.05 * np.abs(sample[name]).max()
    np.savez(bundle / "sample.npz", **sample)
    replace(Manifest.read(bundle / "manifest.json"), files={}).write(bundle / "manifest.json")
    with pytest.raises(UserError, match="is off by"):
        minekeras.load(bundle, engine="onnxruntime")


def test_force_drops_the_engines_of_the_old_bundle(bundle):
    for name in ("model.engine", "notes.txt"):
        (bundle / name).write_text("old")
    minekeras.export("texture", bundle, force=True)
    assert {path.name for path in bundle.glob("[!.]*")} == {"manifest.json", "model.onnx", "notes.txt"}


def untrained(task, name, folder, monkeypatch, **options):
    """A run of a narrow model with its first weights: the graph is the same, at a fraction of the time."""
    import keras

    from minekeras.networks.calls import KerasNetwork
    from minekeras.training import fit
    from minekeras.training.graph import publish
    from minekeras.training.models import build_model, save_model

    def keep(job):
        run, manifest = job.run, job.manifest
        keras.utils.set_random_seed(0)
        model = build_model(manifest)
        predictor = make_predictor(manifest, KerasNetwork(model), {})
        rng = np.random.default_rng(0)  # A layer that starts at zero would hide all before it.
        model.set_weights([each if each.any() else rng.uniform(0, 0.05, each.shape) for each in model.get_weights()])
        save_model(model, run.keras)
        publish(model, run, manifest, predictor.feed(predictor.example()))
        manifest.write(run.manifest)

    monkeypatch.setattr(fit, "fit", keep)
    data = minekeras.simulate(task, folder / "data", count=8, **SMALL[task])
    return minekeras.train(task, data, folder / "run", model=name, **tiny(task, name), **options)


@pytest.mark.system
@pytest.mark.parametrize(("task", "name"), MODELS)
def test_each_bundle_runs_through_the_pipe_in_the_old_pythons(task, name, tmp_path, monkeypatch, capsys):
    tensorflow, python36 = old_python("MINEKERAS_TF27"), old_python("MINEKERAS_PY36")
    run = task if name == "lite" and task in starter_names() else untrained(task, name, tmp_path, monkeypatch)
    source, bundle = minekeras.load(run), minekeras.export(run, tmp_path / "bundle", "jetson")
    feed = [np.concatenate([batch, batch * 0.9]) for batch in source.feed(source.example())]
    for python, engine in ((tensorflow, "tensorflow"), (python36, "onnxruntime")):
        model = minekeras.load(bundle, python=python, engine=engine)
        for found, expected in zip(model.network(*feed), source.network(*feed), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())
        assert type(model.predict(model.example())) is type(source.predict(source.example()))
    assert "is fixed at" not in capsys.readouterr().err  # So all of that went through the pipe.


@pytest.mark.system
def test_a_new_process_exports_a_run_that_holds_another_tasks_model(tmp_path, monkeypatch):
    run = untrained("segment", "lite", tmp_path, monkeypatch, enhancer="enhance")
    done = run_command("export", run.path, "--out", tmp_path / "out", "--json")
    assert json.loads(done.stdout)["difference"] < 1e-4


@pytest.mark.system
def test_the_scripts_run_in_python_3_6(bundle, tmp_path):
    python = old_python("MINEKERAS_PY36")
    subprocess.run([python, "-m", "py_compile", *bundle.glob("*.py")], check=True)
    subprocess.run([python, bundle / "convert_tftrt.py", "--help"], check=True)
    report = json.loads(subprocess.check_output([python, bundle / "runner.py", "--engine", "onnxruntime"]))
    assert report["difference"] < 1e-4 and 0 < report["median_ms"] <= report["p95_ms"]
    flags = ["--out", tmp_path / "out", "--python", python, "--engine", "onnxruntime"]
    assert (
        run_command("predict", bundle, save(tmp_path / "patch.png", IMAGE), *flags, "--no-trust-check").returncode == 0
    )
    expected = minekeras.load("texture").predict(IMAGE).raw.probabilities
    assert rows(tmp_path / "out")[0]["probabilities"] == pytest.approx(expected, abs=1e-4)


# TensorFlow 2.7's own converter, less the two steps that need TensorRT itself.
WITHOUT_TENSORRT = """
import runpy, sys
from tensorflow.python.compiler.tensorrt import trt_convert

def unchanged(self, meta_graph):
    print(self._conversion_params.precision_mode)
    return meta_graph.graph_def

trt_convert._check_trt_version_compatibility = lambda: None
trt_convert.TrtGraphConverterV2._run_conversion = unchanged
sys.path[0] = sys.argv.pop()
runpy.run_path(sys.path[0] + "/convert_tftrt.py", run_name="__main__")
"""


@pytest.mark.system
def test_the_tf_trt_script_drives_tensorflow_2_7s_converter(tmp_path, monkeypatch):
    python = old_python("MINEKERAS_TF27")
    bundle = minekeras.export(untrained("cutting", "lite", tmp_path, monkeypatch), tmp_path / "bundle", "jetson")
    assert len(bundle.inputs) > 1
    precision, report = subprocess.check_output([python, "-c", WITHOUT_TENSORRT, bundle], text=True).splitlines()
    assert (precision, json.loads(report)["engine"]) == ("FP16", "tf-trt")


# Stand-ins with the calls of TensorRT 8.2 and CUDA: "device" memory is the host's, and an "engine" is the ONNX file.
CUDA = """
#include <stdlib.h>
#include <string.h>
int cudaMalloc(void **to, size_t size) { return !(*to = malloc(size)); }
int cudaMemcpy(void *to, void *from, size_t size, int kind) { memcpy(to, from, size); return kind != 1 && kind != 2; }
"""
TRTEXEC = """#!/bin/sh
[ "$4" = --fp16 ] && cp "${1#--onnx=}" "${2#--saveEngine=}"
"""
TENSORRT = """
import ctypes, numpy, onnxruntime
print("a library's greeting")

class Logger:
    WARNING = 2
    def __init__(self, severity): pass

class Runtime:
    def __init__(self, logger): pass
    def deserialize_cuda_engine(self, content):
        self.session = onnxruntime.InferenceSession(content)
        self.tensors = (self.session.get_inputs() + self.session.get_outputs())[::-1]
        self.num_bindings = len(self.tensors)
        return self
    def create_execution_context(self): return self
    def get_binding_index(self, name): return [each.name for each in self.tensors].index(name)
    def get_binding_shape(self, index): return self.tensors[index].shape
    def execute_v2(self, bindings):
        floats = ctypes.POINTER(ctypes.c_float)
        *outputs, image = (numpy.ctypeslib.as_array(ctypes.cast(address, floats), each.shape)
                           for address, each in zip(bindings, self.tensors))
        for memory, found in zip(outputs[::-1], self.session.run(None, {"image": image})):
            memory[:] = found
        return True
"""


@pytest.mark.system
def test_the_trtexec_route_with_stand_ins_for_tensorrt(bundle, tmp_path, monkeypatch):
    python, trtexec = old_python("MINEKERAS_PY36"), tmp_path / "trtexec"
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcudart.so"], input=CUDA.encode())
    (tmp_path / "tensorrt.py").write_text(TENSORRT)
    trtexec.write_text(TRTEXEC)
    trtexec.chmod(0o755)
    variables = {"PYTHONPATH": tmp_path, "LD_LIBRARY_PATH": tmp_path, "TRTEXEC": trtexec, "PYTHON": python}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    assert b'"engine": "tensorrt"' in subprocess.check_output(["sh", bundle / "build_engine.sh"])
    model = minekeras.load(bundle, python=python)
    assert "tensorrt" in model.network.device and same(model)
