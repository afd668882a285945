"""Load a model; predict and evaluate with it. Nothing here imports TensorFlow."""
