"""The bundle for a Jetson Nano: JetPack 4.6, with Python 3.6, TensorFlow 2.7 and TensorRT 8.2."""
