"""The one exception that stands for a mistake in the user's files or arguments."""


class UserError(ValueError):
    """A mistake that the user can mend. The message names the file or option, and the cause."""
