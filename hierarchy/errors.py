"""The exceptions that stand for a user's mistake; each message says what to change."""


class HardstackError(ValueError):
    """Base of every error that the command line shows without a traceback."""


class InputError(HardstackError):
    """Documents, labels or a file cannot be used as given."""


class TaxonomyError(HardstackError):
    """A taxonomy is malformed, or lacks a label."""


class SettingError(HardstackError):
    """A parameter is out of range, or needs something that is not installed."""


class ModelFileError(HardstackError):
    """A saved model is damaged, untrusted or of a newer format."""
