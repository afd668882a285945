"""Each task's peer, doing the same whole job as a careful user would write it. It runs in the peers' own Python.

Networks run on ONNX Runtime, so PyTorch is never loaded while timing; OpenCV decodes and encodes; files and frames go
side by side on all cores; FastAPI serves. Nothing is checked, and no picture is drawn that ours does not draw.
"""
