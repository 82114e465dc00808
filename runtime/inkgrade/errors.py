"""Errors that a user can act on. Any other exception is a bug."""


class InkgradeError(Exception):
    """The message names the cause and, where there is one, the cure."""


class UsageError(InkgradeError):
    """A wrong call, key or table: nothing can be done until it is put right."""


class ScanError(InkgradeError):
    """One scan cannot be read. The others can still be done."""


class BundleError(InkgradeError):
    """A model bundle is missing, damaged or of an unknown format."""


class BackendError(InkgradeError):
    """A back end cannot start, or failed while running."""


class GpuError(BackendError):
    """The driver reported a failure. After most, CUDA fails every call until the process ends."""
