"""Worker threads, and stopping on request."""
