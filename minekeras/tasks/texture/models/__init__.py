"""The texture classifiers. Each builder returns a functional `keras.Model` from RGB in 0 to 255 to logits."""

import minekeras.networks  # noqa: F401  (must come first, to keep TensorFlow quiet)
from minekeras.tasks.texture.models.codes import ClbpHistogram, ClbpMaps
from minekeras.tasks.texture.models.large import dinov2
from minekeras.tasks.texture.models.published import clbp_net, clbp_svm, improved_clbp_svm, lbp_svm
from minekeras.tasks.texture.models.small import lite

__all__ = ["ClbpHistogram", "ClbpMaps", "clbp_net", "clbp_svm", "dinov2", "improved_clbp_svm", "lbp_svm", "lite"]
