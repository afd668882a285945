"""What runs in a device's own, older Python. The folder holds nothing else, as it heads that Python's import path."""
