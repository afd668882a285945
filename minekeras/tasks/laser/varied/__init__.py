"""Simulated beams of any colour, as real cameras show them, among things that look like beams."""
