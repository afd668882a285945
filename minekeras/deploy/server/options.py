"""The options of `serve`."""

from minekeras.contracts.options import Option

HOST, PORT = "127.0.0.1", 8501
TOKEN_VARIABLE = "MINEKERAS_TOKEN"
MEGABYTES, MEGAPIXELS, QUEUE = 100.0, 50.0, 64

SERVE_OPTIONS: tuple[Option, ...] = (
    Option("host", str, f"the address to listen on (default {HOST}); any but loopback needs a token"),
    Option("port", int, f"default {PORT}; 0 takes a free one", (0, 65535)),
    Option("token", str, f"what clients must send as a bearer token; better set {TOKEN_VARIABLE}, which `ps` hides"),
    Option("names", list, "the models' names, in order (default: their folders' names)"),
    Option("max_megabytes", float, f"the largest request (default {MEGABYTES:g})", (0.001, 4096)),
    Option("max_megapixels", float, f"the largest image (default {MEGAPIXELS:g})", (0.001, 150)),
    Option("max_queue", int, f"how many requests may wait for a worker (default {QUEUE})", (0, 10_000)),
    Option("workers", int, "how many requests are predicted at once (default: one a core, at most 4)", (1, 256)),
)
