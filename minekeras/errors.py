"""The one exception that stands for a mistake in the user's files or arguments, and knowing a lack of memory."""

import re

NO_MEMORY = "this computer ran out of memory. Use smaller inputs, or close other programs"
_LIBRARIES = ("onnxruntime", "cv2", "tensorflow")
_ALLOCATION = r"bad.alloc|Failed to allocate|Insufficient memory|out of memory|OOM when"


class UserError(ValueError):
    """A mistake that the user can mend. The message names the file or option, and the cause."""


def out_of_memory(error: BaseException) -> bool:
    """Whether an error means that memory ran out. The libraries say so only in their messages."""
    theirs = type(error).__module__.startswith(_LIBRARIES)
    return isinstance(error, MemoryError) or (theirs and bool(re.search(_ALLOCATION, str(error))))
