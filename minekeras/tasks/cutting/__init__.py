"""The state of a cutter from its vibration, current and sound."""
