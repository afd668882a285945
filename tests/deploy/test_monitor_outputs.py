"""A running monitor's outputs, each through a real client. The sensor is a pipe that the test fills."""

import asyncio
import json
import math
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from asyncua import Client, ua
from browsers import PHONE, check_layout, set_width
from helpers import command
from monitoring import Plc, ask_page, level_model, logged, threshold_model, write_site
from pymodbus.exceptions import ModbusException
from servers import IN_URL, PASSWORD, Broker, IpCamera, free_ports, program, running, wait_for

import minekeras

ALARMS = {"in_rock": {"value": "drum.rock", "above": 0.8}}
SURE = pytest.approx(1 / (1 + math.exp(-2)), abs=0.01)


def drum(folder):
    given = {"source": "-", "model": str(level_model(folder / "private" / "drum")), "stale_s": 1}
    return given | {"options": {"trust_check": False}, "measure": {"rock": {"probability": "rock"}}}


@contextmanager
def sensing(pipe, level=2.0):
    """Send samples, at their true pace, for the length of a block."""
    done = threading.Event()

    def send():
        sent = int(time.time() * 50)
        while not done.wait(0.05):
            numbers = range(sent, sent := int(time.time() * 50))
            lines = (json.dumps({"time": n / 50, **dict.fromkeys("abc", level + (-1) ** n / 10)}) for n in numbers)
            os.write(pipe, "".join(f"{line}\n" for line in lines).encode())

    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One process for the module, as OPC UA is slow to start. Its camera is down throughout."""
    folder, (*ports, closed) = tmp_path_factory.mktemp("site"), free_ports(4)
    outputs = dict(zip(("modbus", "opcua", "page"), ports, strict=True))
    face = {"source": f"rtsp://admin:{IN_URL}@127.0.0.1:{closed}/secret", "model": str(threshold_model(folder / "m"))}
    face |= {
        "plane": {"pixels": [[0, 95], [127, 95], [127, 0], [0, 0]], "mm": [[0, 0], [400, 0], [400, 300], [0, 300]]}
    }
    inputs = {"drum": drum(folder), "face": face | {"measure": {"roof": {"top_of": "coal", "profile": 0}}}}
    path = write_site(folder, inputs, alarms=ALARMS, outputs=outputs)
    words = [sys.executable, "-X", "importtime", *command("monitor", path)[1:]]
    with (folder / "said").open("w") as said, running(words, stdin=subprocess.PIPE, stderr=said) as process:
        rows = minekeras.monitor(path, map=True)["map"]
        wait_for(lambda: process.poll() or answers(outputs["page"]))
        assert process.poll() is None, (folder / "said").read_text()[-3000:]
        yield SimpleNamespace(folder=folder, rows=rows, pipe=process.stdin.fileno(), **outputs)


def test_modbus_shows_a_value_only_while_it_is_fresh(site):
    with Plc(site.modbus, site.rows) as plc:
        with sensing(site.pipe):
            wait_for(lambda: (now := plc.values())["drum.rock"] == (SURE, 1) and now["alarms.in_rock"] == (1, 1))
        first = plc.values()["heartbeat"][0]
        time.sleep(1.1)
        wait_for(lambda: not plc.values()["drum.rock"][1], 5)
        now = plc.values()
        assert math.isnan(now["drum.rock"][0]) and now["alarms.in_rock"] == (2, 0) and now["heartbeat"][0] > first
        assert math.isnan(now["face.roof"][0]) and now["face.roof"][1] == 0
        assert plc.read_holding_registers(1, count=3, device_id=7).registers == [0x7FC0, 0, 0]
        writes = plc.write_register(3, 1), plc.write_registers(1, [0, 0, 1]), plc.write_coil(0, True)
        assert all(each.isError() for each in (*writes, plc.read_input_registers(200)))
    last = [row for row in logged(site.folder) if row["input"] == "drum"][-1]
    assert (last["trusted"], last["values"], last["alarms"]) == (False, {"rock": None}, {"in_rock": None})


def test_opcua_has_status_codes_and_units_and_is_read_only(site):
    async def use():
        async with Client(f"opc.tcp://127.0.0.1:{site.opcua}", timeout=20) as client:
            nodes, told = {row["name"]: client.get_node_from_string(row["node"]) for row in site.rows}, []
            handler = SimpleNamespace(datachange_notification=lambda _node, value, _data: told.append(value))
            await (await client.create_subscription(50, handler)).subscribe_data_change(nodes["drum.rock"])
            async with asyncio.timeout(60):
                with sensing(site.pipe):
                    while told[-1:] != [SURE]:
                        await asyncio.sleep(0.05)
                    assert await client.read_values([nodes["drum.rock"], nodes["alarms.in_rock"]]) == [SURE, True]
                while told[-1] is not None:
                    await asyncio.sleep(0.05)
            read = await client.read_attributes([nodes[name] for name in ("drum.rock", "face.roof", "alarms.in_rock")])
            assert [each.StatusCode.name for each in read] == ["BadNoCommunication"] * 2 + ["BadNoData"]
            assert [each.Value.Value for each in read] == [None] * 3
            unit = await (await nodes["face.roof"].get_child_from_string("0:EngineeringUnits")).read_value()
            assert (unit.UnitId, unit.DisplayName.Text) == (5066068, "mm")  # As the OPC Foundation's table has it.
            with pytest.raises(ua.UaStatusCodeError):
                await nodes["drum.rock"].write_value(0.5, ua.VariantType.Double)
            with suppress(ua.UaStatusCodeError):
                await client.delete_nodes([nodes["heartbeat"]])
            assert await nodes["heartbeat"].read_value() > 0

    asyncio.run(use())


def test_the_page_is_guarded_and_nothing_private_or_heavy_gets_in(site):
    wait_for(lambda: ask_page(site.page).json()["inputs"]["face"]["reason"].startswith("failed"))
    assert ask_page(site.page, Host="mine.example").status_code == 403
    shown = "".join(ask_page(site.page, path).text for path in ("", "state", "pictures", "trends"))
    shown += json.dumps(logged(site.folder))
    assert not any(secret in shown for secret in ("hunter", "secret", "private", str(site.folder)))
    said = (site.folder / "said").read_text()
    assert "face: rtsp://127.0.0.1" in said and "hunter" not in said and "tensorflow" not in said


def test_a_port_in_use_is_named(site, tmp_path):
    with pytest.raises(minekeras.UserError, match=rf"cannot listen on port {site.modbus} .* outputs\.modbus"):
        minekeras.monitor(write_site(tmp_path, {"drum": drum(tmp_path)}, outputs={"modbus": site.modbus}))


def retained(broker):
    words = [*broker._client("mosquitto_sub", "site/#"), "-v", "--retained-only", "-W", "1"]
    return subprocess.run(words, capture_output=True, text=True).stdout.splitlines()


@pytest.mark.system
@pytest.mark.parametrize(("version", "end"), [("5", "SIGKILL"), ("3.1.1", "SIGTERM")])
def test_mqtt_leaves_nothing_good_behind(tmp_path, version, end):
    broker = Broker(tmp_path)
    outputs = {"mqtt": f"mqtt://plant:${{SECRET}}@127.0.0.1:{broker.port}/site", "mqtt_version": version}
    words = command("monitor", write_site(tmp_path, {"drum": drum(tmp_path)}, alarms=ALARMS, outputs=outputs))
    with running(words, stdin=subprocess.PIPE, env=os.environ | {"SECRET": PASSWORD}) as process, ExitStack() as stack:
        with sensing(process.stdin.fileno()):
            wait_for(lambda: any(row["trusted"] for row in logged(tmp_path)))  # Before there is a broker.
            received = stack.enter_context(stack.enter_context(broker).subscriber("site/values"))
            wait_for(lambda: [each for each in received() if each["values"]["drum.rock"]["value"] == SURE])
            wait_for(lambda: retained(broker) == ["site/status online"])
            beat = subprocess.check_output([*broker._client("mosquitto_sub", "site/heartbeat"), "-C", "1", "-W", "20"])
            assert json.loads(beat)["heartbeat"] > 0
        process.send_signal(getattr(signal, end))
        wait_for(lambda: received()[-1]["heartbeat"] is None, 20)
        gone = {"value": None, "quality": "bad", "reason": "stopped: the monitor is not running"}
        assert received()[-1]["alarms"] == {"in_rock": gone}
        assert received()[-1]["values"] == {"drum.rock": gone | {"unit": ""}}
        assert process.wait() == {"SIGKILL": -9, "SIGTERM": 130}[end]
        assert retained(broker) == ["site/status offline"]


@pytest.mark.system
def test_online_does_not_outlive_a_power_cut_in_a_broker_that_keeps_messages(tmp_path):
    (port,), settings = free_ports(1), tmp_path / "mosquitto.conf"
    lines = f"listener {port} 127.0.0.1", "allow_anonymous true", "user root", "persistence true", "autosave_interval 1"
    settings.write_text("\n".join([*lines, "autosave_on_changes true", ""]))
    broker, database = [program("mosquitto"), "-c", settings], tmp_path / "mosquitto.db"
    site = write_site(tmp_path, {"drum": drum(tmp_path)}, outputs={"mqtt": f"mqtt://127.0.0.1:{port}/site"})
    with (
        running(command("monitor", site), stdin=subprocess.PIPE),
        running(broker, cwd=tmp_path),
    ):  # The broker goes first.
        wait_for(lambda: database.exists() and b"online" in database.read_bytes())
    time.sleep(6)
    with running(broker, cwd=tmp_path):
        wait_for(lambda: answers(port))
        words = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(port), "-t", "site/#", "-W", "1"]
        assert subprocess.run(words, capture_output=True).stdout == b""


@pytest.mark.system
def test_a_camera_that_comes_and_goes_on_a_phone_with_a_token(tmp_path, browser):
    camera, (modbus, page) = IpCamera(tmp_path), free_ports(2)
    face = {"source": camera.url, "model": str(threshold_model(tmp_path / "m")), "rate": 5}
    face |= {"options": {"trust_check": False}, "measure": {"rock": {"share": "rock"}}}
    alarms = {"any_rock": {"value": "face.rock", "above": -1}}
    path = write_site(tmp_path, {"face": face}, alarms=alarms, outputs={"modbus": modbus, "page": page})
    shown = "return ['face.rock', 'alarms.any_rock'].map((id) => document.getElementById(id)?.textContent).join()"
    picture = "return [...document.images].some((image) => !image.hidden && image.naturalWidth)"
    with running(command("monitor", path, "--token", "open")) as process:
        wait_for(lambda: answers(page))
        assert [ask_page(page, each).status_code for each in ("", "state", "pictures", "trends")] == [200] + [401] * 3
        set_width(browser, PHONE)
        browser.get(f"http://127.0.0.1:{page}/")
        wait_for(browser.find_element("id", "token").is_displayed)
        browser.find_element("id", "token").send_keys("open\n")
        for last in (False, True):
            wait_for(lambda: browser.execute_script(shown) == "unknown,unknown" and not browser.execute_script(picture))
            with camera:
                wait_for(lambda: re.fullmatch(r"[01]\.\d{3},ON", browser.execute_script(shown)))
                wait_for(lambda: browser.execute_script(picture))
                wait_for(lambda: "rock" in browser.find_element("class name", "legend").text)
                check_layout(browser, "monitor")
                if last:  # The page itself must notice a monitor that hangs.
                    process.send_signal(signal.SIGSTOP)
                    wait_for(lambda: browser.execute_script(shown) == "unknown,unknown", 5)
                    with Plc(modbus, minekeras.monitor(path, map=True)["map"]) as plc, pytest.raises(ModbusException):
                        plc.values()


@pytest.mark.system
def test_the_documented_unit_is_valid_and_its_watchdog_is_fed(tmp_path):
    text = (Path(__file__).parents[2] / "docs/monitor.md").read_text(encoding="utf-8")
    unit = re.sub(r"(?<=ExecStart=)\S+", sys.executable, re.search(r"```ini\n(.*?)```", text, re.DOTALL)[1])
    (tmp_path / "monitor.service").write_text(unit)
    done = subprocess.run([program("systemd-analyze"), "verify", tmp_path / "monitor.service"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and "WatchdogSec" in unit
    words = command("monitor", write_site(tmp_path, {"drum": drum(tmp_path)}))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0monitor{os.getpid()}")
        systemd.settimeout(60)
        with running(words, stdin=subprocess.PIPE, env=os.environ | {"NOTIFY_SOCKET": f"@monitor{os.getpid()}"}):
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
