#!/usr/bin/env python3
"""Converts the bundle's SavedModel with TF-TRT, on the device, and then checks and times the result.

It needs Python 3.6 and NVIDIA's TensorFlow 2.7 for JetPack 4.6.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import runner  # type: ignore[import-not-found]  # It lies beside this script in the bundle.

BUNDLE = Path(__file__).resolve().parent


def convert(target: Path, precision: str, workspace_mb: int) -> None:
    """Write a SavedModel in which TensorRT engines, built now and not on the first frame, stand for what they can."""
    runner.share_memory()
    import tensorflow as tf

    inputs, outputs = runner.stored_sample(BUNDLE)
    parameters = tf.experimental.tensorrt.ConversionParams(
        precision_mode=precision, max_workspace_size_bytes=workspace_mb << 20
    )
    converter = tf.experimental.tensorrt.Converter(
        input_saved_model_dir=str(BUNDLE / runner.FILES["tensorflow"]),
        input_saved_model_signature_key=runner.signature_of(outputs),
        conversion_params=parameters,
    )
    function = converter.convert()
    # `build` passes tensors by position, in the order of the converted function's inputs.
    tensors = [inputs[tensor.name.split(":")[0]] for tensor in function.inputs]
    converter.build(input_fn=lambda: iter([tensors]))
    converter.save(output_saved_model_dir=str(target))


def main() -> None:
    """The command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fp32", action="store_true", help="compute in 32 bits, if FP16 fails the check")
    parser.add_argument("--workspace", type=int, default=256, metavar="MB", help="TensorRT's scratch memory")
    parser.add_argument("--no-check", action="store_true", help="leave the check to a later run of runner.py")
    arguments = parser.parse_args()
    target, partial = BUNDLE / runner.FILES["tf-trt"], BUNDLE / "tftrt.partial"
    shutil.rmtree(str(partial), ignore_errors=True)
    try:
        convert(partial, "FP32" if arguments.fp32 else "FP16", arguments.workspace)
    except (ImportError, RuntimeError) as error:
        sys.exit(f"error: {error}\nThis needs NVIDIA's build of TensorFlow for JetPack.")
    shutil.rmtree(str(target), ignore_errors=True)
    partial.rename(target)
    if not arguments.no_check:
        sys.exit(subprocess.call([sys.executable, str(BUNDLE / "runner.py"), "--engine", "tf-trt"]))


if __name__ == "__main__":
    main()
