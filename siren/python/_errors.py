"""An exception for each kind of error."""

from typing import Any, TypeVar

T = TypeVar("T")


class SirenError(Exception):
    """Anything that Siren refuses or cannot do. `result` has what was computed until then, or `None`."""

    result: Any = None


class UsageError(SirenError, ValueError):
    """A wrong name, setting or input."""


class RunError(SirenError, RuntimeError):
    """A run or a study that failed. If the model's Python code raised an exception, that is the `__cause__`."""


class TimeLimitError(RunError, TimeoutError):
    """A run that passed its `time_limit`."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `result` has what was computed until then, or `None`."""

    result: Any = None


def checked(result: T | None, failure: BaseException | None) -> T:
    """Returns the result, or raises the failure with it."""
    if failure is None:
        assert result is not None
        return result
    if isinstance(failure, SirenError | Interrupted) and result is not None:
        failure.result = result
        failure.add_note(
            "The results so far are in this exception's `result`; at a prompt, in `sys.last_value.result`."
        )
    raise failure
