"""A peer behind FastAPI."""

import base64
import socket
import sys
from pathlib import Path
from typing import Any

import cv2
import orjson
import uvicorn
from fastapi import FastAPI, Response, UploadFile

from benchmarks.speed.peers.tasks import Peer


def serve(peer: Peer) -> None:
    """Answer on a free port of the loopback."""
    app = FastAPI()

    def answer(source: Any) -> Response:
        row, products = peer.predict(source)
        for key, make in products.items() if isinstance(row, dict) else ():
            row[key] = base64.b64encode(cv2.imencode(".png", make())[1]).decode()
        return Response(orjson.dumps(row))

    @app.post("/v1/models/m:upload")
    def upload(file: list[UploadFile]) -> Response:
        return answer(peer.decode({each.filename: each.file.read() for each in file}))

    @app.post("/v1/models/m:create")
    def create(call: dict) -> Response:
        return answer(peer.read(Path()))

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"serving at http://127.0.0.1:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
