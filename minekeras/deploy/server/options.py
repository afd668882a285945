"""The options of `serve`."""

from minekeras.tasks.spec import Option

SERVE_OPTIONS: tuple[Option, ...] = ()
