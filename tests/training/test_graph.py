import os

import numpy as np
import onnxruntime
import tensorflow as tf

from minekeras.training.graph import to_onnx


def tripled():
    inputs = [tf.TensorSpec((None, 2), tf.float32, "x")]
    graph = to_onnx(tf.function(lambda x: [3 * x], inputs, autograph=False), inputs, ["y"])
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(["y"], {"x": np.float32([[1, 2]])})[0].tolist()


def test_the_optimisers_work_on_one_graph_and_not_on_copies(monkeypatch):
    from tf2onnx.optimizer import IdentityOptimizer, TransposeOptimizer

    graphs = []
    for optimiser in (IdentityOptimizer, TransposeOptimizer):
        monkeypatch.setattr(optimiser, "_optimize", lambda self, graph: graphs.append(graph) or graph)
    assert tripled() == [[3, 6]]
    assert len(graphs) > 1 and len(set(map(id, graphs))) == 1
    assert "TF2ONNX_CATCH_ERRORS" not in os.environ


def test_an_optimiser_that_fails_is_left_out(monkeypatch):
    from tf2onnx.optimizer import TransposeOptimizer

    monkeypatch.setattr(TransposeOptimizer, "_optimize", lambda self, graph: 1 / 0)
    assert tripled() == [[3, 6]]
