"""Alarms. Each is on (True), off (False) or unknown (None), and is never off while one of its values is unknown."""

from collections.abc import Iterator, Mapping, Sequence

from minekeras.deploy.monitor.entries import Entry, number

MOST_LIMITS = 32
_TIMES = ("for_s", "clear_s")


class _Limit:
    """One value against a limit. Once passed, the limit moves back by the hysteresis."""

    def __init__(self, entry: Entry, names: Sequence[str], extra: Sequence[str]) -> None:
        fields = entry.fields(("value",), ("above", "below", "hysteresis", *extra))
        self.value = names[fields["value"].choice(names, "measured values")]
        if ("above" in fields) == ("below" in fields):
            raise entry.mistake("needs either `above` or `below`. For both, list two conditions under `any` or `all`")
        self._sign = 1 if "above" in fields else -1
        self._limit = fields["above" if "above" in fields else "below"].number()
        self._hysteresis, self._passed = number(fields, "hysteresis", 0, 0, 1e9), False

    def holds(self, values: Mapping[str, float | None]) -> bool | None:
        if (value := values[self.value]) is None:
            return None
        self._passed = self._sign * (value - self._limit) > (-self._hysteresis if self._passed else 0)
        return self._passed


class _Group:
    def __init__(self, every: bool, parts: list[_Limit | _Group]) -> None:
        self._every, self._parts = every, parts

    def holds(self, values: Mapping[str, float | None]) -> bool | None:
        states = [part.holds(values) for part in self._parts]
        if (all if self._every else any)(states):
            return True
        return None if None in states else False


class Alarm:
    """Comes on when its condition has held `for_s` seconds, and goes off when it has failed for `clear_s`."""

    def __init__(self, entry: Entry, names: Sequence[str]) -> None:
        self._limits: list[_Limit] = []
        self._condition = self._read(entry, names, _TIMES)
        self._for, self._clear = (number(entry.named(), name, 0) for name in _TIMES)
        self.state: bool | None = None
        self._on, self._held = False, 0.0
        self._since: float | None = None  # The last time at which the condition was known to differ from `_on`.

    def _read(self, entry: Entry, names: Sequence[str], extra: Sequence[str] = ()) -> _Limit | _Group:
        for word in (word for word in ("all", "any") if word in entry.named()):
            return _Group(
                word == "all", [self._read(part, names) for part in entry.fields((word,), extra)[word].items()]
            )
        self._limits.append(_Limit(entry, names, extra))
        if len(self._limits) > MOST_LIMITS:
            raise entry.mistake(f"the alarm has over the limit of {MOST_LIMITS} conditions")
        return self._limits[-1]

    def inputs(self) -> Iterator[str]:
        """The names of the inputs that it depends on."""
        return (limit.value.partition(".")[0] for limit in self._limits)

    def update(self, values: Mapping[str, float | None], time: float) -> None:
        """Take new values. Unknown time does not count towards a hold, but does not undo what has been held."""
        holds = self._condition.holds(values)
        if holds is None:
            self.state, self._since = None, None
            return
        self._held += 0 if self._since is None else time - self._since
        self._since = time
        if holds == self._on or self._held >= (self._for if holds else self._clear) - 1e-6:
            self._on, self._held, self._since = holds, 0.0, None
        self.state = self._on
