"""The error that the host raises for a user's mistake."""


class InputError(ValueError):
    """Bad input. The message names the cause; a command prints it and exits with status 2."""
