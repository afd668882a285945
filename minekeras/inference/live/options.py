"""The options of `predict` for videos and live input."""

from minekeras.tasks.spec import Option

LIVE_OPTIONS: tuple[Option, ...] = ()
