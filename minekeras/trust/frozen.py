"""Telling a frozen picture from a still scene, whose sensor noise goes on changing."""

from collections import deque
from statistics import median

import cv2
import numpy as np

FROZEN = "frozen: the picture has stopped changing: restart the camera or its encoder"
SAMPLED = (96, 64)  # Pixels across and down. They are picked, since averaging would remove the noise.
CLOCK_BAND = 0.15  # Of the height, at the top and at the bottom, where cameras burn in their text.
PATIENCE, LONGEST_PATIENCE = 2.2, 30  # Seconds. The first is just over the usual time between key frames.
WINDOW, WINDOW_FRAMES = 1.0, 5
_ANY, _NOISE_SHOWS = 0.004, 0.08  # Shares of pixels that change.
_MOTION = 24  # Grey levels.


def _sampled(image: np.ndarray) -> np.ndarray:
    band = int(len(image) * CLOCK_BAND)
    picked = cv2.resize(image[band : len(image) - band], SAMPLED, interpolation=cv2.INTER_NEAREST)
    return (picked if picked.ndim == 2 else picked[..., 1]).astype(np.int16)


class FrozenCheck:
    """Follows the frames of one input.

    A codec may remove all noise between key frames, and codes a frozen picture a little differently at each. So there
    are two rules. Where noise has been coming through, the picture is frozen once that has all but stopped, whatever
    the key frames do. Elsewhere it is frozen once nothing has changed for longer than the input's usual pauses.
    """

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._time = self._changed = 0.0
        self._patience = PATIENCE
        self._window: deque[tuple[float, float, bool]] = deque()  # Time, share changed, and whether all was calm.
        self._noise: deque[float] = deque(maxlen=100)  # The shares changed in calm frames before the window.

    def see(self, image: np.ndarray, seconds: float) -> str | None:
        """The reason not to trust this frame, if it is frozen. Frames come in order, and some may be left out."""
        now, last, before = _sampled(image), self._last, self._time
        self._last, self._time = now, seconds
        if last is None or seconds < before:
            self._changed = seconds
            self._window.clear()
            return None
        change = now - last
        share, moved = np.count_nonzero(change) / change.size, np.mean(np.abs(change) > _MOTION) > _ANY / 2
        calm = np.mean(np.abs(change.reshape(8, SAMPLED[1] // 8, -1, 8).mean(axis=(1, 3))) < 1) > 0.75
        if share > _ANY:
            if not moved and (pause := seconds - self._changed) < LONGEST_PATIENCE and share > _NOISE_SHOWS:
                self._patience = max(self._patience, 1.2 * pause)
            self._changed = seconds
        stopped = self._noise_has_stopped(seconds, share, bool(calm))
        return FROZEN if (stopped and not moved) or seconds - self._changed > self._patience else None

    def _noise_has_stopped(self, seconds: float, share: float, calm: bool) -> bool:
        self._window.append((seconds, share, calm))
        usual = median(self._noise) if len(self._noise) >= WINDOW_FRAMES else 0
        stopped = usual > _NOISE_SHOWS and median(each[1] for each in self._window) < usual / 5
        while len(self._window) > WINDOW_FRAMES and self._window[0][0] < seconds - WINDOW:
            _, old, was_calm = self._window.popleft()
            if was_calm and not stopped and (usual <= _NOISE_SHOWS or old > usual / 2):
                self._noise.append(old)
        return stopped
