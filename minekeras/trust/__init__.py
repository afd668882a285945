"""Whether an input is fit to be answered."""
