import socket
import threading
import time
from contextlib import suppress

import pytest
import uvicorn
from starlette.responses import PlainTextResponse

from minekeras.deploy.server.connections import Connection

HEAD = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\n"


class Hasty(Connection):
    patience = 0.3


async def echo(scope, receive, send):
    await PlainTextResponse((await receive())["body"])(scope, receive, send)


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(echo, http=Hasty, ws="none", lifespan="off", log_config=None, timeout_keep_alive=60)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(address):
    with socket.create_connection(address, timeout=10) as connection:
        yield connection


def assert_answered(client):
    answer = b""
    while not answer.endswith(b"\r\n\r\nx"):
        answer += (chunk := client.recv(1000))
        assert chunk


def test_a_silent_connection_is_closed(client):
    assert client.recv(1) == b""


@pytest.mark.parametrize("earlier", [0, 1])
def test_headers_that_trickle_do_not_keep_it_open(client, earlier):
    for _ in range(earlier):
        client.sendall(HEAD + b"x")
        assert_answered(client)
    with suppress(ConnectionError):
        for byte in HEAD + b"x":
            client.sendall(bytes([byte]))
            time.sleep(0.05)
        assert client.recv(1) == b""


def test_half_a_request_sent_behind_a_whole_one_is_closed(client):
    client.sendall(HEAD + b"x" + HEAD[:20])
    assert_answered(client)
    assert client.recv(1) == b""


def test_a_slow_body_and_a_pause_between_requests_are_not_cut_off(client):
    client.sendall(HEAD)
    for rest in (b"x", HEAD + b"x"):
        time.sleep(2 * Hasty.patience)
        client.sendall(rest)
        assert_answered(client)
