"""Telling old data from new. After a stall, a connection or a broker delivers what it held back, all at once."""

from collections import deque

_STALL, _SETTLED = 0.5, 1.0  # Seconds.


class Backlog:
    """Follows one connection. Its own clock may be wrong or made up, so only a sudden lag is believed."""

    def __init__(self, opened: float | None = None) -> None:
        self._opened = opened  # When opening began. The first data may have waited ever since.
        self._last: tuple[float, float] | None = None
        self._slips = deque([0.0], maxlen=3)
        self._lag, self._gained = 0.0, 0.0  # Seconds, and when it last caught up.
        self._mark = 0.0  # The lag at that time.

    def due(self, own: float, now: float) -> float:
        """When data with the time stamp `own`, which has come `now`, would have come without a stall."""
        last, self._last = self._last or (own, now if self._opened is None else self._opened), (own, now)
        slip = (now - last[1]) - (own - last[0])  # A sender may also repeat old data after new.
        sudden = slip - max(0.0, min(self._slips))  # A slow clock slips every time.
        self._slips.append(slip)
        self._lag = max(0.0, self._lag + (sudden if sudden > _STALL or self._lag else 0))
        if sudden > _STALL or self._lag < self._mark - _STALL / 2:
            self._mark, self._gained = self._lag, now
        elif now - self._gained > _SETTLED:  # It is not catching up, so nothing was held back.
            self._lag = self._mark = 0.0
        return now - self._lag
