"""What the shared parts ask of a task. Nothing here names one."""
