"""The options of `monitor`."""

from minekeras.contracts.options import Option
from minekeras.deploy.server.options import TOKEN_VARIABLE

MONITOR_OPTIONS: tuple[Option, ...] = (
    Option("check", bool, "only check the file and its models; no camera or broker is opened"),
    Option("map", bool, "only print the Modbus registers and the OPC UA nodes"),
    Option("seconds", float, "stop after this many seconds", (0.001, 10**9)),
    Option("token", str, f"what the status page asks for; better set {TOKEN_VARIABLE}, which `ps` hides"),
)
