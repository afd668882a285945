"""The options of `predict` for videos and live input."""

from minekeras.contracts.options import Option

LIVE_OPTIONS = (
    Option("mqtt", str, "also publish each row to mqtt://[USER:PASSWORD@]HOST[:PORT][/TOPIC]"),
    Option("frames", int, "stop each video or camera after predicting this many frames", (1, 10**12)),
    Option("seconds", float, "stop each video or live input after this many seconds of it", (0.001, 10**9)),
    Option("video", bool, "write an annotated video (default on)"),
    Option("pictures", bool, "also save each frame's mask and pictures, as for an image file"),
    Option(
        "keep",
        float,
        "gigabytes of live output to keep (default: all rows, and 20 of video)",
        (0.0001, 10**6),
    ),
)
