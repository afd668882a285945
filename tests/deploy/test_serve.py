import html
import io
import json
import tempfile
import urllib.request
from http.client import HTTPConnection
from urllib.error import HTTPError

import jsonschema
import numpy as np
import onnxruntime
import openpyxl
import pytest
import scipy.io
import soundfile
from helpers import rows, save, scene, signals
from hypothesis import given
from hypothesis import strategies as st
from openapi_spec_validator import validate
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from serving import b64, decoded, encoded, refusal, serving, untrained_listener

import minekeras
from minekeras.io.png import quick_png
from minekeras.runs.folder import STARTERS

IMAGE = scene(0, size=(96, 64))[0]
PNG = encoded(IMAGE)
STARTED = ("segment", "enhance", "laser", "texture")


@pytest.fixture(scope="module")
def server():
    with serving(*STARTED, "--max-megabytes", 8, "--max-megapixels", 4) as client:
        yield client


def graph(starter, batch):
    return onnxruntime.InferenceSession(STARTERS / starter / "model.onnx").run(None, {"image": np.float32(batch)})


@pytest.mark.parametrize("model", STARTED)
def test_an_upload_gives_the_row_and_the_pictures_of_predict(server, model, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = save(tmp_path / "煤 1.jpg", IMAGE, exif=exif)
    minekeras.predict(model, photo, tmp_path / "out")
    (expected,) = rows(tmp_path / "out")
    path = f"/v1/models/{model}:upload"
    row = server.post(path, files={"any": (f"C:\\shift\\{photo.name}", photo.read_bytes())}).json()
    assert row == server.post(path, params={"name": photo.name}, data=photo.read_bytes()).json()
    assert server.post(path, params={"pictures": "all"}, data=PNG).json()["image" if model == "enhance" else "overlay"]
    expected.pop("overlay", None)
    for key in {"mask", "image"} & set(expected):
        picture = decoded(row.pop(key))
        assert picture.shape[:2] == (96, 64)
        assert np.array_equal(picture, Image.open(tmp_path / "out" / expected.pop(key)))
    assert row == expected | {"source": photo.name}
    assert (
        row == server.post(path, params={"pictures": "none"}, files={"file": (photo.name, photo.read_bytes())}).json()
    )


@given(
    st.integers(1, 300),
    st.integers(1, 300),
    st.sampled_from([(), (3,), (4,)]),
    st.sampled_from([2, 256]),
    st.booleans(),
)
def test_pillow_reads_the_quick_png(height, width, channels, levels, compress):
    image = np.random.default_rng(width).integers(levels, size=(height, width, *channels), dtype=np.uint8)[:, ::-1]
    Image.open(io.BytesIO(quick_png(image, compress))).verify()
    assert np.array_equal(Image.open(io.BytesIO(quick_png(image, compress))), image)


def test_status_and_metadata_have_tensorflow_servings_shape(server):
    state = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    for path in ("/v1/models/segment", "/v1/models/segment/versions/1"):
        assert server.get(path).json() == {"model_version_status": [state]}
        metadata = server.get(f"{path}/metadata").json()
    assert metadata["model_spec"] == {"name": "segment", "signature_name": "", "version": "1"}
    signatures = metadata["metadata"]["signature_def"]["signature_def"]
    image = signatures["serving_default"]["inputs"]["image"]
    assert image["dtype"] == "DT_FLOAT"
    assert [axis["size"] for axis in image["tensor_shape"]["dim"]] == ["-1", "-1", "-1", "3"]
    assert signatures["serving_image"]["inputs"]["image_bytes"]["dtype"] == "DT_STRING"
    assert "Latest(coal)" in refusal(server.post("/v1/models/coal:predict", json={"instances": [1]}), 404)
    assert "Specific(segment, 2)" in refusal(server.get("/v1/models/segment/versions/2"), 404)
    refusal(server.get("/elsewhere"), 404)


def test_each_format_of_predict_gives_the_graphs_numbers(server):
    batch = np.stack([IMAGE, IMAGE[::-1]])
    (expected, _), lists = graph("segment", batch), batch.tolist()
    for request, key in (
        ({"instances": lists}, "predictions"),
        ({"instances": [{"image": each} for each in lists], "signature_name": "serving_default"}, "predictions"),
        ({"inputs": lists, "signature_name": ""}, "outputs"),
        ({"inputs": {"image": lists}}, "outputs"),
    ):
        answer = server.post("/v1/models/segment/versions/1:predict", data=json.dumps(request)).json()
        assert list(answer) == [key]
        np.testing.assert_allclose(answer[key], expected, atol=1e-4)


def test_several_outputs_are_named_and_encoded_images_give_the_same(server):
    logits, cells, _ = graph("texture", [IMAGE, IMAGE[::-1]])
    files = [b64(PNG), b64(encoded(IMAGE[::-1]))]

    def ask(**request):
        return server.post("/v1/models/texture:predict", json={"signature_name": "serving_image", **request}).json()

    for instances in (files, [{"image_bytes": file} for file in files]):
        second = ask(instances=instances)["predictions"][1]
        np.testing.assert_allclose(second["output_0"], logits[1], atol=1e-4)
    for inputs in (files, {"image_bytes": files}):
        np.testing.assert_allclose(ask(inputs=inputs)["outputs"]["output_1"], cells, atol=1e-4)


def test_nan_passes_both_ways(server):
    answer = server.post(
        "/v1/models/enhance:predict", data=json.dumps({"inputs": np.full((1, 8, 8, 3), np.nan).tolist()})
    )
    np.testing.assert_array_equal(answer.json()["outputs"], graph("enhance", np.full((1, 8, 8, 3), np.nan))[0])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "JSON Parse error"),
        (b"\xff\xfe\xfd", "JSON Parse error"),
        pytest.param(b"[" * 100_000, "JSON Parse error", id="deep"),
        ([1], "either"),
        ({"instances": [1], "inputs": [1]}, "either"),
        ({"instances": []}, "one or more"),
        ({"instances": [[[[1, 2, 3]]], [[[1, 2]]]]}, "equal lengths"),
        ({"instances": [[[["1", 2, 3]]]]}, "numbers"),
        ({"instances": [[[[None, True, 3]]]]}, "numbers"),
        ({"instances": [[[[1, 2]]]]}, "needs [-1, -1, -1, 3]"),
        ({"instances": [[[[1, 2, 3]]]]}, "too small"),
        ({"instances": [{"picture": 1}]}, "must be: image"),
        ({"inputs": {"picture": 1}}, "lacks image"),
        ({"inputs": [1], "signature_name": "\ud800"}, "not found in signature def"),
        ({"instances": [__file__], "signature_name": "serving_image"}, "Base64"),
        ({"instances": [{"b64": "AAAA"}], "signature_name": "serving_image"}, "image_bytes[0]: not an image"),
        ({"instances": [b64(PNG), b64(encoded(IMAGE[:, :50]))], "signature_name": "serving_image"}, "same size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_predict_request_is_explained(server, body, cause):
    data = body if isinstance(body, bytes) else json.dumps(body)
    assert cause in refusal(server.post("/v1/models/texture:predict", data=data), 400)


ANY_JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["image", "image_bytes", "b64"]), inner)
    ),
)


@given(st.sampled_from(["instances", "inputs"]), st.sampled_from(["", "serving_image"]), ANY_JSON)
def test_no_json_is_a_fault_of_the_server(server, key, signature, value):
    body = json.dumps({key: value, "signature_name": signature})
    assert server.post("/v1/models/segment:predict", data=body).status_code in (200, 400)


@pytest.mark.parametrize("model", STARTED)
def test_odd_images_are_predicted(server, model):
    for size in ((1, 1), (1, 700), (700, 2)):
        for mode in ("I;16", "RGBA"):
            image = encoded(Image.new(mode, size))
            assert server.post(f"/v1/models/{model}:upload?pictures=all", data=image).status_code == 200


def test_a_bad_upload_is_explained(server, tmp_path):
    def cause(status=400, **request):
        return refusal(server.post("/v1/models/segment:upload", **request), status)

    form, there = {"Content-Type": "multipart/form-data; boundary=b"}, str(save(tmp_path / "a.png", IMAGE))
    assert cause(data=b"") == "upload: is empty"
    assert cause(files={"file": ("a.png", PNG[:500])}).startswith("a.png: cannot be read")
    assert "one image a request" in cause(files=[("file", PNG), ("file", PNG)])
    assert "cut short" in cause(
        data=b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\nx', headers=form
    )
    assert "as a form" in cause(data=PNG, headers={"Content-Type": "multipart/form-data"})
    assert "pictures must be" in cause(data=PNG, params={"pictures": "some"})
    assert "compressed" in cause(415, data=PNG, headers={"Content-Encoding": "gzip"})
    assert "no file" in cause(files={"file": (None, there)})
    assert "not an image" in cause(data=there, params={"name": there})


def test_what_is_past_a_limit_gets_413(server):
    for side in (2001, 14_000):
        huge = encoded(Image.new("1", (side, side)), compress_level=1)
        assert "4 megapixels" in refusal(server.post("/v1/models/laser:upload", data=huge), 413)
        request = {"signature_name": "serving_image", "instances": [b64(huge)]}
        assert "4 megapixels" in refusal(server.post("/v1/models/laser:predict", json=request), 413)
    assert "instances" in refusal(server.post("/v1/models/laser:predict", json={"instances": [0] * 5000}), 413)
    many = {"signature_name": "serving_image", "instances": [b64(encoded(Image.new("L", (8, 8))))] * 4000}
    assert "answer" in refusal(server.post("/v1/models/segment:predict", json=many), 413)
    assert "8 MB" in refusal(server.post("/v1/models/laser:upload", data=iter([bytes(2**20)] * 9)), 413)

    announced = HTTPConnection("127.0.0.1", server.port, timeout=5)
    announced.request("POST", "/v1/models/laser:upload", headers={"Content-Length": str(2**40)})
    assert announced.getresponse().status == 413
    announced.close()
    with pytest.raises(HTTPError, match="413"):  # This client sends everything before it reads, and asks to close.
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{server.url}/v1/models/laser:upload", bytes(40 * 2**20))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8501", "Origin": "http://localhost:8501", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:8501"}, 200),
        ({"Host": "other.example:8501", "Origin": "http://other.example:8501"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_without_a_token_web_pages_are_turned_away(server, headers, status):
    assert server.post("/v1/models/texture:upload", data=PNG, headers=headers).status_code == status
    assert server.get("/v1/models", headers=headers).status_code == status


def test_metrics_count_answers_without_taking_labels_from_clients(server):
    def counts():
        families = text_string_to_metric_families(server.get("/metrics").text)
        samples = (each for family in families for each in family.samples if each.name == "minekeras_requests_total")
        return {tuple(each.labels[key] for key in ("operation", "model", "status")): each.value for each in samples}

    before = counts()
    for model in ("texture", "texture", "made-up"):
        server.post(f"/v1/models/{model}:upload", data=PNG)
    added = {key: value - before.get(key, 0) for key, value in counts().items() if key[0] == "upload"}
    assert {key: n for key, n in added.items() if n} == {("upload", "texture", "200"): 2, ("upload", "", "404"): 1}


def test_the_openapi_document_is_valid_and_its_paths_answer(server):
    document = server.get("/openapi.json").json()
    validate(document)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            answer = server.request(method, path.format(name="segment", version=1))
            assert answer.status_code == (200 if method == "get" else 400)
            assert (
                answer.headers["Content-Type"].split(";")[0]
                in operation["responses"][str(answer.status_code)]["content"]
            )
            assert "://" not in answer.text.replace(server.url, "") and str(STARTERS) not in answer.text


def test_the_examples_on_the_docs_page_are_right(server):
    document, page = server.get("/openapi.json").json(), html.unescape(server.get("/docs").text)
    schemas = document["components"]["schemas"]
    for schema in schemas.values():
        for example in schema.get("examples", []):
            jsonschema.validate(example, schema)
            assert json.dumps(example) in page
    body = document["paths"]["/v1/models/{name}:predict"]["post"]["requestBody"]["content"]["application/json"]
    (call,) = body["schema"]["examples"]
    assert np.shape(server.post("/v1/models/enhance:predict", json=call).json()["predictions"]) == (1, 1, 2, 3)
    for name, path in (("Status", "/v1/models/texture"), ("Health", "/health"), ("Error", "/v1/models/face")):
        assert schemas[name]["examples"] == [server.get(path).json()]
    jsonschema.validate(server.get("/v1/models").json(), {**document, **schemas["Models"]})
    result = minekeras.load("texture", trust_check=False).predict(IMAGE)
    trusted, untrusted = schemas["Row"]["examples"]
    (row,), (withheld,) = result.rows(), result.withheld(untrusted["reason"]).rows()
    assert set(trusted) == {"source", *row}
    assert withheld | {"source": "patch.png", "guess": {key: trusted[key] for key in withheld["guess"]}} == untrusted
    assert {"trusted", "reason", "guess"} <= set(schemas["Row"]["properties"])
    assert server.head("/health").ok


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    run, recording = untrained_listener(root)
    (root / "tmp").mkdir()
    with serving(run, "segment", "--step", 2, TMPDIR=str(root / "tmp")) as client:
        yield client, run, recording
    assert not any((root / "tmp").glob("minekeras-*"))


def test_a_recording_gives_the_rows_of_predict(listener, tmp_path):
    client, run, folder = listener
    for number, source in enumerate((folder, folder / "fast.csv")):
        minekeras.predict(run, source, out := tmp_path / str(number), step=2)
        files = [
            ("file", (f"../../{path.name}", path.read_bytes())) for path in folder.iterdir() if source in (folder, path)
        ]
        answer = client.post("/v1/models/drum:upload?pictures=all", files=files).json()
        assert np.array_equal(decoded(answer[0].pop("timeline")), Image.open(out / rows(out)[0]["timeline"]))
        assert answer == client.post("/v1/models/drum:upload", files=files).json()
        assert len(answer) == 5
        assert [row | {"source": 0, "timeline": 0} for row in answer] == [
            row | {"source": 0, "timeline": 0} for row in rows(out)
        ]


def test_several_inputs_go_by_name(listener):
    client, run, folder = listener
    model = minekeras.load(run)
    fast, slow = (batch.tolist() for batch in model.feed(folder))
    logits = client.post("/v1/models/drum:predict", json={"instances": [{"sensor2": slow[0], "sensor1": fast[0]}]})
    odds = np.exp(logits.json()["predictions"][0])
    np.testing.assert_allclose(odds / odds.sum(), model.predict(folder).probabilities[0], atol=1e-5)
    assert "must be named" in refusal(client.post("/v1/models/drum:predict", json={"inputs": fast}), 400)


def test_a_bad_recording_is_explained_without_a_path(listener):
    def cause(*files, status=400):
        message = refusal(listener[0].post("/v1/models/drum:upload", files=[("f", file) for file in files]), status)
        assert tempfile.gettempdir() not in message and "minekeras-" not in message
        return message

    table = (listener[2] / "fast.csv").read_bytes()
    assert cause(("a.csv", b"time,x,y\n0.1,1,2\n0.2,1,2\n0.3,1,2\n0.4,1,2\n0.5,1,2\n0.6,oops,2\n")).startswith(
        "a.csv: line 7"
    )
    assert cause(("a.csv", table.replace(b"x,y", b"p,q")), ("b.csv", table.replace(b"x,y", b"r,s"))).startswith(
        "a.csv, b.csv: has"
    )
    assert "window" in cause(("fast.csv", b"\n".join(table.splitlines()[:50])))
    assert "twice" in cause(("fast.csv", table), ("fast.csv", table))
    assert "no rows of numbers" in cause(("..", b"some words\n"))
    assert listener[0].post("/v1/models/drum:upload?name=fast.ASC", data=table).status_code == 200
    assert "cannot be read" in cause(("fast.wav", table))
    assert "line longer" in cause(("fast.csv", b"1," * 100_000), status=413)


@pytest.mark.system
def test_recordings_that_would_crash_a_reader_or_fill_the_memory_are_refused(listener):
    def post(name, file):
        return listener[0].post("/v1/models/drum:upload", params={"name": name}, data=file.getvalue())

    x, y = signals("coal", 12, 0)["fast"].T
    scipy.io.savemat(matlab := io.BytesIO(), {"x": x, "y": y, "fs": 100})
    assert len(post("fast.mat", matlab).json()) == 5
    matlab.getbuffer()[176:178] = b"\x08\0"  # As the type of the first array's numbers, this crashes SciPy.
    assert refusal(post("fast.mat", matlab), 400).startswith("fast.mat: cannot be read")

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ALL100000"] = 1
    book.save(stray := io.BytesIO())
    assert "MB of memory" in refusal(post("fast.xlsx", stray), 413)

    with soundfile.SoundFile(silence := io.BytesIO(), "w", 48_000, 8, format="FLAC") as sound:
        for _ in range(13):
            sound.write(np.zeros((10**6, 8), np.int16))
    assert "numbers" in refusal(post("fast.wav", silence), 413)
