"""The options of `frames`."""

from minekeras.contracts.options import Option

UNLABELLED = 200
FRAMES_OPTIONS = (
    Option("count", int, "how many frames to pick for labelling (default 20)", (1, 1000)),
    Option("unlabelled", int, f"how many more to keep in unlabelled/ (default {UNLABELLED})", (0, 2000)),
    Option("seconds", float, "stop each video or live input after this many seconds of it", (0.001, 10**9)),
)
