"""Streams and brokers behind a certificate that the test makes."""

import ssl
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import save, scene
from servers import IN_URL, Broker, IpCamera, program

import minekeras

pytestmark = pytest.mark.system


def self_signed(path, name):
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN={path.stem}"
    command = [program("openssl"), *request.split(), "-addext", f"subjectAltName={name}", "-keyout", "-"]
    path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return path


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    with IpCamera(folder, self_signed(folder / "mine.pem", "IP:127.0.0.1")) as running:
        running.logs("is converting into HLS")
        yield running


@pytest.mark.parametrize("pyav", [True, False])
@pytest.mark.parametrize("scheme", ["rtsps", "rtmps", "https"])
def test_a_stream_is_read_only_with_a_trusted_certificate_for_its_host(scheme, pyav, camera, tmp_path, monkeypatch):
    def read(host):
        port = camera.secure.get(scheme, camera.secure["hls"])
        url = f"{scheme}://admin:{IN_URL}@{host}:{port}/face{'/index.m3u8' * (scheme == 'https')}"
        url = f"rtmps://{host}:{port}/face?user=admin&pass={IN_URL}" if scheme == "rtmps" else url
        return minekeras.predict("texture", url, tmp_path, True, frames=2, seconds=20, video=False)

    if not pyav:
        monkeypatch.setitem(sys.modules, "av", None)
    assert "certificate is not trusted: self-signed" in str(read("127.0.0.1").errors)
    monkeypatch.setenv("SSL_CERT_FILE", str(camera.certificate))
    assert ((done := read("127.0.0.1")).errors, done.frames) == ([], 2)
    assert "certificate is not trusted: Hostname mismatch" in str(read("localhost").errors)


def test_a_file_and_the_parts_of_a_playlist_are_verified_too(tmp_path, monkeypatch):
    make = [program("ffmpeg"), "-v", "quiet", "-f", "lavfi", "-i", "testsrc=s=64x48:d=1", "-pix_fmt", "yuv420p"]
    subprocess.run([*make, tmp_path / "a.ts"], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate := self_signed(tmp_path / "mine.pem", "IP:127.0.0.1"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        server.socket, port = context.wrap_socket(server.socket, server_side=True), server.server_port
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def frames(name):
            return minekeras.predict(
                "texture", f"https://127.0.0.1:{port}/{name}", tmp_path / "out", True, frames=2
            ).frames

        for host in ("127.0.0.1", "localhost"):
            part = f"#EXTINF:1,\nhttps://{host}:{port}/a.ts"
            (tmp_path / f"{host}.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{part}\n#EXT-X-ENDLIST\n")
        found = [frames("a.ts")]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        found += map(frames, ["a.ts", "127.0.0.1.m3u8", "localhost.m3u8"])
        server.shutdown()
    assert found == [0, 2, 2, 0]


def test_a_brokers_bad_certificate_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("minekeras.inference.live.mqtt.PATIENCE", 1)
    path = save(tmp_path / "a.png", scene(0)[0])
    with Broker(tmp_path, self_signed(tmp_path / "mine.pem", "IP:127.0.0.1")) as broker:
        url = broker.url("belt").replace("mqtt:", "mqtts:")
        (error,) = minekeras.predict("texture", path, tmp_path / "refused", mqtt=url).errors
        assert "its certificate is not trusted: self-signed" in error
        monkeypatch.setenv("SSL_CERT_FILE", str(broker.certificate))
        assert minekeras.predict("texture", path, tmp_path / "out", mqtt=url).errors == []
