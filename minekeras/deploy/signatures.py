"""The names of the signature for encoded images, which a SavedModel and the server both have."""

ENCODED, IMAGE_BYTES = "serving_image", "image_bytes"
