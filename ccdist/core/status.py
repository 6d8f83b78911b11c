"""Why an estimate is, or is not, a number."""

from enum import IntEnum


class Status(IntEnum):
    """Stored with every estimate. The values are part of the store format."""

    OK = 0
    RELAXED = 1  # finite and scored, but a constraint had to be loosened
    NO_PIXELS = 2  # every pixel is masked or clipped
    NO_SIGNAL = 3  # black, or flat where the method needs edges
    INVALID = 4  # the answer was zero, negative or not finite
    RAISED = 5  # the estimator raised an exception
    UNREADABLE = 6  # the image could not be read
    CRASHED = 7  # the image killed its worker
    NO_MODEL = 8  # there was nothing to train on
    MISSING = 9  # not among the imported results, or every input failed
