"""Whether a window of sensor samples is fit to be answered, and if not, why."""
