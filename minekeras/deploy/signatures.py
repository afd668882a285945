"""The names of the signatures that a SavedModel and the server both have."""

from minekeras.inference.device.runner import NOVELTY_SIGNATURE, SIGNATURE

ENCODED, IMAGE_BYTES = "serving_image", "image_bytes"
WITH_NOVELTY = {SIGNATURE: NOVELTY_SIGNATURE, ENCODED: "serving_image_novelty"}
"""Each signature's counterpart, which also gives `novelty`. One more output would change the form of a REST answer."""
