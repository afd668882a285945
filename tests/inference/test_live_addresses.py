import socket

import pytest
from helpers import rows, save, scene, snapshot
from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras import UserError
from minekeras.cli.main import main
from minekeras.io.addresses import Address, without_secrets


@pytest.fixture
def refusing():
    """A port of this test's own on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("rtsp://cam/main", "rtsp://cam/main"),
        ("rtsp://admin:a@b@cam:554/main?channel=1", "rtsp://cam:554/main?channel=1"),
        ("http://cam/video.cgi?user=a&pwd=b&rate=2", "http://cam/video.cgi?user=a&pwd=***&rate=2"),
        ("rtsp://cam/user=a_password=b_channel=1", "rtsp://cam/user=a_password=***"),
        ("rtsp:/admin:b@cam", "rtsp:/cam"),
        ("admin:b@cam/main", "cam/main"),
        ("C:\\faces\\a@2x.png", "C:\\faces\\a@2x.png"),
    ],
)
def test_secrets_are_left_out(given, shown):
    assert without_secrets(given) == shown


@given(st.text("Q@:/#?&=%[] key", max_size=12), st.sampled_from(["rtsp://", "RTSP://", "ftp://", "rtsp:/"]))
def test_no_password_is_repeated_whether_or_not_its_url_is_valid(password, scheme):
    try:
        shown = str(Address.parse(f"{scheme}admin:Q{password}Q@cam/main", ("rtsp",)))
    except UserError as error:
        shown = str(error)
    assert "Q" not in shown


@pytest.mark.parametrize("url", ["rtsp://admin:hunter2@{}/main", "http://{}/v?pwd=hunter2", "mqtt://a:hunter2@{}/x"])
def test_a_stream_that_cannot_be_read_is_one_error_without_its_password(url, refusing, tmp_path, capfd):
    assert main(["predict", "texture", url.format(refusing), "--out", str(tmp_path)]) == 2
    printed = "".join(capfd.readouterr())
    assert printed.count("error: ") == 1
    assert refusing in printed
    assert "hunter2" not in printed + str(snapshot(tmp_path))


def test_a_broker_that_is_down_loses_no_row(refusing, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr("minekeras.inference.live.mqtt.PATIENCE", 0.2)
    path = save(tmp_path / "a.png", scene(0)[0])
    done = minekeras.predict("texture", path, tmp_path / "out", mqtt=f"mqtt://plant:hunter2@{refusing}/belt")
    assert (done.done, len(rows(tmp_path / "out"))) == (1, 1)
    assert "1 of 1 rows were not published" in done.errors[0]
    assert "hunter2" not in "".join([*capfd.readouterr(), *done.errors])
