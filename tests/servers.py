"""Real servers on loopback, for the system tests."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest

PASSWORD, IN_URL = "hunter@2", "hunter%402"
SECURED = ("rtsp", "rtmp", "hls")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def running(arguments, **options):
    with subprocess.Popen(list(map(str, arguments)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


class _Server(ExitStack):
    """Runs while it is entered, and can be entered again on the same port."""

    def __init__(self, folder, certificate=None):
        super().__init__()
        self.certificate = certificate  # A file with a certificate and its key turns TLS on.
        self.folder, self.log, (self.port,) = folder, folder / f"{type(self).__name__}.log", free_ports(1)

    def start(self, arguments, ready):
        log = self.enter_context(self.log.open("w"))
        self.process = self.enter_context(running(arguments, stdout=log, stderr=log, cwd=self.folder))
        self.logs(ready)

    def logs(self, text):
        wait_for(lambda: text in self.log.read_text())


class Relay(ExitStack):
    """A link to one of these servers that can be cut."""

    def __init__(self, target):
        super().__init__()
        self.target, self.ends, self.down, self.deaf = target, [], False, False
        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port = self.listener.getsockname()[1]
        self.callback(self.cut)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                if self.down:
                    client.close()
                    continue
                self.ends += (pair := [client, socket.create_connection(("127.0.0.1", self.target))])
                for ends in ((*pair, True), (*pair[::-1], False)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target, from_client):
        with suppress(OSError):
            while data := source.recv(2**16):
                if not (from_client and self.deaf):
                    target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self.down = True
        while self.ends:
            with self.ends.pop() as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.down = self.deaf = False


class Broker(_Server):
    """Mosquitto, with a password."""

    def __enter__(self):
        users, settings = self.folder / "users", self.folder / "mosquitto.conf"
        subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "plant", PASSWORD], check=True)
        lines = [f"listener {self.port} 127.0.0.1", f"password_file {users}", "max_queued_messages 0", "user root"]
        lines += [f"certfile {self.certificate}", f"keyfile {self.certificate}"] if self.certificate else []
        settings.write_text("\n".join([*lines, "log_type subscribe", "log_type information", ""]))
        self.start([program("mosquitto"), "-c", settings], "running")
        return self

    def url(self, topic):
        return f"mqtt://plant:{IN_URL}@127.0.0.1:{self.port}/{topic}"

    def _client(self, name, topic):
        return [program(name), "-h", "127.0.0.1", "-p", str(self.port), "-u", "plant", "-P", PASSWORD, "-t", topic]

    def publish(self, topic, lines, *flags):
        client = self._client("mosquitto_pub", topic)
        subprocess.run([*client, "-q", "1", "-l", *flags], input="\n".join([*lines, ""]), text=True, check=True)

    @contextmanager
    def subscriber(self, topic):
        """Gives a function that returns the messages so far."""
        path = self.folder / "received"
        with path.open("w") as file, running([*self._client("mosquitto_sub", topic), "-q", "1"], stdout=file):
            self.logs(topic)
            yield lambda: [json.loads(line) for line in path.read_text().split("\n")[:-1]]


class IpCamera(_Server):
    """MediaMTX with a password, fed by FFmpeg at 25 frames a second. Each frame is a grey level above the last."""

    def __enter__(self):
        user = {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {"authInternalUsers": [user]}
        settings |= {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "paths": {"face": {}}}
        if self.certificate:
            self.secure = dict(zip(("rtsps", "rtmps", "hls", "rtmp"), free_ports(4), strict=True))
            settings |= {f"{name}Address": f"127.0.0.1:{port}" for name, port in self.secure.items()}
            settings |= {f"{name}Server{part}": str(self.certificate) for name in SECURED for part in ("Key", "Cert")}
            settings |= {
                "rtmp": True,
                "hls": True,
                "hlsEncryption": True,
                "hlsVariant": "mpegts",
                "hlsAlwaysRemux": True,
            }
            settings |= {"rtspEncryption": "optional", "rtmpEncryption": "optional"}
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        ramp = "nullsrc=s=64x48:r=25,format=yuv420p,geq=lum='16+mod(N,219)':cb=128:cr=128"
        encode = "-c:v libx264 -preset ultrafast -tune zerolatency -qp 5 -g 10 -f rtsp -rtsp_transport tcp"
        feeder = [program("ffmpeg"), "-nostdin", "-v", "quiet", "-re", "-f", "lavfi", "-i", ramp, *encode.split()]
        self.start([program("mediamtx"), self.folder / "mediamtx.yml"], "[RTSP]")
        self.enter_context(running([*feeder, self.url]))
        self.logs("is publishing")
        return self

    @property
    def url(self):
        return f"rtsp://admin:{IN_URL}@127.0.0.1:{self.port}/face"
