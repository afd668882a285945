"""Videos, cameras, streams and live sensors."""
