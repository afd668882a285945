"""Sensor recordings as instruments save them."""
