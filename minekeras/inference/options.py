"""The options that say how a model's network is run."""

from minekeras.tasks.spec import Option

ENGINE_OPTIONS: tuple[Option, ...] = ()
