import json

import numpy as np
from serving import b64, encoded

import minekeras
from minekeras.deploy.server.signatures import Signatures
from minekeras.runs.graph import Wrapped


def test_a_novelty_output_changes_no_released_signature():
    model = minekeras.load("enhance")
    network = Wrapped(model.network, lambda image: [*model.network(image), np.full((1, 1), 7, np.float32)])
    network.outputs = {**network.outputs, "novelty": [None, 1]}
    plain, scored = Signatures(model), Signatures(model.with_network(network))
    image = np.full((4, 4, 3), 20, np.uint8)

    def answer(signatures, name, instance):
        call = json.dumps({"signature_name": name, "instances": [instance]}).encode()
        return json.loads(signatures.predict(call).body)["predictions"]

    for name, twin, instance in (
        ("serving_default", "serving_novelty", image.tolist()),
        ("serving_image", "serving_image_novelty", b64(encoded(image))),
    ):
        assert scored.describe()[name] == plain.describe()[name]
        assert answer(scored, name, instance) == (expected := answer(plain, name, instance))
        assert answer(scored, twin, instance) == [{"output_0": expected[0], "novelty": [7]}]
        assert twin not in plain.describe()
