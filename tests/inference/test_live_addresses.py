import socket
import sys
from pathlib import Path

import pytest
from helpers import rows, save, scene, snapshot
from hypothesis import given
from hypothesis import strategies as st

import minekeras
from minekeras import UserError
from minekeras.cli.main import main
from minekeras.io.addresses import Address, hide_urls, without_secrets


@pytest.fixture
def refusing():
    """A port of this test's own on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("rtsp://admin:a@b@cam:554/main?channel=1", "rtsp://cam:554/..."),
        ("'face=http://[::1]/TOKEN'", "face=http://[::1]/..."),
        ("rtsp://admin:a/b@cam", "rtsp:/..."),
        ("rtsp:/admin:b@cam", "rtsp:/..."),
        ("10.0.0.5/live/TOKEN", "10.0.0.5/..."),
        ("admin:b@cam/main", "(a mistyped URL)"),
        *((path, path) for path in ("C:\\faces\\a@2x.png", "/data/rate=1/a.png", "my.py:build", "choice:", "a=b")),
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


@given(
    st.sampled_from(
        ["rtsp://", "rtps://", "rtsp:/", "rtsp//", "rtsp:", "://", "rtsp:\\\\", "", "face=rtsp://", " http://"]
    ),
    st.sampled_from(["a:{}@cam/x", "cam.lan/{}/x", "10.0.0.5:554/{}", "cam/x?jwt={}", "cam/x?pwd=ab&{}", "cam?t={}"]),
    st.text("Q@:/#?&=%[]' ", max_size=6),
)
def test_no_part_of_a_mistyped_url_but_its_host_is_repeated(start, rest, secret):
    url = start + rest.format(f"Q{secret}Q")
    assert "Q" not in without_secrets(url)
    assert "Q" not in hide_urls(f"{url}: or {url!r}, or {Path(url)}", ["predict", f"--input={url}"])


def test_streams_of_one_host_are_told_apart_by_their_place_or_name(refusing, tmp_path):
    urls = [f"http://{refusing}/a", f"face=http://{refusing}/b", f"http://{refusing}/c"]
    minekeras.predict("texture", urls, tmp_path)
    names = {f"http://{refusing} ({name})" for name in ("stream 1", "face", "stream 3")}
    assert {row["source"] for row in rows(tmp_path)} == names
    with pytest.raises(UserError, match="two inputs have this name"):
        minekeras.predict("texture", [urls[1], f"{urls[1]}2"], tmp_path, True)


@pytest.mark.parametrize("pyav", [True, False])
@pytest.mark.parametrize(
    "url", ["rtsp://admin:hunter2@{}/main", "https://{}/hunter2?jwt=hunter2&pwd=a&hunter2", "mqtt://a:hunter2@{}/x"]
)
def test_a_stream_that_cannot_be_read_is_one_error_without_its_password(
    url, pyav, refusing, tmp_path, capfd, monkeypatch
):
    if not pyav:
        monkeypatch.setitem(sys.modules, "av", None)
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
