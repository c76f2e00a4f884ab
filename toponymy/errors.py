"""Exception classes. Each message is one sentence that can be displayed to the user."""


class ToponymyError(Exception):
    """Base class of every error that Toponymy Atlas raises intentionally."""


class InputError(ToponymyError, ValueError):
    """A name, place, option or file from the user is invalid."""


class CheckpointError(ToponymyError):
    """A model checkpoint is unknown, incomplete, corrupt or from a newer release."""
