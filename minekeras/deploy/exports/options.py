"""The options of `export`."""

from minekeras.tasks.spec import Option

EXPORT_OPTIONS: tuple[Option, ...] = ()
