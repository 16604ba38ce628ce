"""The one exception that a user is meant to read."""


class UserError(ValueError):
    """A mistake in what the user gave us. Its message names the cause and the mend."""
