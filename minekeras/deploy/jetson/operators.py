"""What TensorRT 8.2's ONNX parser accepts, after `builtin_op_importers.cpp` on branch 8.2-GA of onnx/onnx-tensorrt."""

from collections.abc import Iterator, Mapping

import onnx
from onnx import TensorProto, helper

OPSET, MAX_RANK = 13, 8
# Those that work on floating-point tensors only.
_FLOAT_ONLY = """
Acos Acosh ArgMax ArgMin Asin Asinh Atan Atanh BatchNormalization Ceil Celu Conv ConvTranspose Cos Cosh CumSum Dropout
Einsum Elu Erf Exp Floor Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool GRU HardSigmoid InstanceNormalization
LeakyRelu Log LogSoftmax LpNormalization LpPool LRN LSTM MatMul MaxPool Pow PRelu Reciprocal ReduceL1 ReduceL2
ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Resize
ReverseSequence RNN Round Selu Sigmoid Sin Sinh Softmax Softplus Softsign Sqrt Tan Tanh ThresholdedRelu TopK
"""
_NUMBERS_ONLY = """
Abs Add AveragePool Clip DepthToSpace Div Equal Gather GatherElements GatherND Greater GreaterOrEqual IsNaN Less
LessOrEqual Max Mean Min Mul Neg Pad Range ScatterElements ScatterND Sign Sub Sum SpaceToDepth
"""
_ANY = """
And Cast Concat Constant ConstantOfShape Expand EyeLike Flatten Identity Not Or Reshape Shape Size Slice Split Squeeze
Tile Transpose Unsqueeze Where
"""
_FLOATS = {TensorProto.FLOAT}
_NUMBERS = {*_FLOATS, TensorProto.INT32, TensorProto.INT64}
OPERATORS = {
    name: types
    for names, types in ((_FLOAT_ONLY, _FLOATS), (_NUMBERS_ONLY, _NUMBERS), (_ANY, {*_NUMBERS, TensorProto.BOOL}))
    for name in names.split()
}
"""The types that each operator's first input may have. Control flow and quantisation are left out."""
# The inputs that must be stored in the file.
_STORED = {
    **dict.fromkeys(("Clip", "Conv", "ConvTranspose", "InstanceNormalization"), (1, 2)),
    **dict.fromkeys(("CumSum", "ReduceSum", "Squeeze", "TopK", "Unsqueeze"), (1,)),
    "Resize": (2, 3),
    "Slice": (3,),
}


def _node_faults(node: onnx.NodeProto, tensors: Mapping[str, tuple[int, int]], stored: set[str]) -> Iterator[str]:
    if node.domain or node.op_type not in OPERATORS:
        yield "is not supported"
        return
    kinds, ranks = ([tensors[name][part] for name in node.input if name in tensors] for part in (0, 1))
    if kinds and kinds[0] not in OPERATORS[node.op_type]:
        yield f"cannot take {TensorProto.DataType.Name(kinds[0])}"
    needed = (name for index, name in enumerate(node.input) if name and index in _STORED.get(node.op_type, ()))
    yield from (f"needs {name} to be a constant" for name in needed if name not in stored)
    if max(ranks, default=0) > MAX_RANK:
        yield f"has over {MAX_RANK} axes"
    options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if node.op_type == "Resize":
        how = options.get("coordinate_transformation_mode")
        legacy = (
            how == b"tf_half_pixel_for_nn"
            and options.get("nearest_mode", b"round_prefer_floor") != b"round_prefer_floor"
        )
        if legacy or how == b"tf_crop_and_resize" or options.get("mode") == b"cubic":
            yield "has a mode that is not supported"
    if node.op_type == "MaxPool" and len(node.output) > 1:
        yield "cannot give indices"
    if node.op_type == "Where" and TensorProto.BOOL in kinds[1:]:
        yield "cannot choose among BOOL"
    if node.op_type == "Cast" and options["to"] not in OPERATORS["Cast"]:
        yield f"cannot give {TensorProto.DataType.Name(options['to'])}"


def faults(model: onnx.ModelProto) -> list[str]:
    """Why TensorRT 8.2 could not build an engine of fixed shapes from this graph, as far as its parser's rules go."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    described = {each.name: each.type.tensor_type for each in (*graph.input, *graph.value_info, *graph.output)}
    tensors = {name: (each.elem_type, len(each.shape.dim)) for name, each in described.items()}
    tensors |= {each.name: (each.data_type, len(each.dims)) for each in graph.initializer}
    stored = {each.name for each in graph.initializer} | {n.output[0] for n in graph.node if n.op_type == "Constant"}
    found = [
        f"opset {each.version} is over {OPSET}"
        for each in model.opset_import
        if not each.domain and each.version > OPSET
    ]
    for name in (each.name for each in (*graph.input, *graph.output)):
        if described[name].elem_type not in _FLOATS or not all(size.dim_value for size in described[name].shape.dim):
            found.append(f"{name} is not float32 of a fixed shape")
    return found + [f"{n.op_type} {n.name} {fault}" for n in graph.node for fault in _node_faults(n, tensors, stored)]
