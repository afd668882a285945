"""The generators, which give RGB from 0 to 255, and their critics, which take images of about -1 to 1."""

import minekeras.networks  # noqa: F401  (must come first, to keep TensorFlow quiet)
from minekeras.tasks.generate.models.published import critic, dcgan, improved_dcgan, sagan
from minekeras.tasks.generate.models.small import lite, patch_critic
from minekeras.tasks.generate.models.style import style_critic, stylegan2

__all__ = ["critic", "dcgan", "improved_dcgan", "lite", "patch_critic", "sagan", "style_critic", "stylegan2"]
