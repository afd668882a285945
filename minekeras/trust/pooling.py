"""A rewrite of the ONNX graph that makes the novelty's means cheap."""

import onnx
from onnx import helper


def with_global_pooling(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Replace the taps' `ReduceMean`, for which ONNX Runtime first copies the whole map out of its blocked layout.

    It cancels the new transposes against the convolutions' own.
    """
    nodes = []
    for node in graph.graph.node:
        if node.op_type != "ReduceMean" or "novelty_features" not in node.name:
            nodes.append(node)
            continue
        planes, means = f"{node.name}/planes", f"{node.name}/means"
        nodes += [
            helper.make_node("Transpose", node.input, [planes], planes, perm=[0, 3, 1, 2]),
            helper.make_node("GlobalAveragePool", [planes], [means], means),
            helper.make_node("Transpose", [means], node.output, node.name, perm=[0, 2, 3, 1]),
        ]
    graph.graph.ClearField("node")
    graph.graph.node.extend(nodes)
    return graph
