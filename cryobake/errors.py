"""The errors that are the input's fault. Their messages are shown to users as they stand."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place and the cause."""


class LimitError(InputError):
    """Input that is past one of the stated limits."""
