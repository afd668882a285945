"""A Jetson bundle's network, run by another Python at the end of a pipe."""

import subprocess
import tempfile
import threading
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.errors import UserError
from minekeras.inference.device import runner
from minekeras.runs.graph import Engine


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError), process:  # Closes the pipes, which may hold half a message, and waits.
        pass


class PipedNetwork(Engine):
    """Starts the package's runner, never the bundle's copy. If it dies, the next call starts another."""

    def __init__(self, bundle: Path, python: str, engine: str | None) -> None:
        self._bundle, self._python, self._lock = bundle, python, threading.Lock()
        self._arguments = [str(bundle.resolve()), "--pipe", *(["--engine", engine] if engine else [])]
        self._start()

    def _start(self) -> None:
        with ExitStack() as stack:
            self._log = stack.enter_context(tempfile.TemporaryFile())
            command, pipe = [self._python, runner.__file__, *self._arguments], subprocess.PIPE
            try:
                self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._log)
            except OSError as error:
                raise UserError(f"--python {self._python}: cannot be started ({error.strerror})") from None
            stack.callback(_stop, self._process)
            self._close = weakref.finalize(self, stack.pop_all().close)
        facts, _ = self._exchange(())
        self.device = f"{facts['device']} ({facts['engine']} in {self._python})"

    def _exchange(self, inputs: Sequence[np.ndarray]) -> tuple[dict[str, Any], list[np.ndarray]]:
        """Send the inputs, if any, and read the reply. After any failure the two ends may be out of step."""
        assert self._process.stdin
        with ExitStack() as unless_answered:
            unless_answered.callback(self._close)
            try:
                if inputs:
                    runner.send(self._process.stdin, inputs)
                facts, outputs = runner.receive(self._process.stdout)
            except EOFError, OSError, ValueError:
                self._log.seek(max(0, self._log.seek(0, 2) - 300))
                last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
                facts = {"error": f"it stopped{f' after saying: {last}' if last else ''}"}
            if "error" in facts:
                raise UserError(f"{self._bundle}: the runner failed in {self._python}: {facts['error']}")
            unless_answered.pop_all()
        return facts, outputs

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        with self._lock:
            if not self._close.alive:
                self._start()
            return self._exchange(inputs)[1]
