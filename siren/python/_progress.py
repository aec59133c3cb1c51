"""The progress bar of a study."""

import sys
from types import TracebackType
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm


class Progress:
    """A bar that appears once a study of several runs has taken a moment, by default in a terminal or a notebook."""

    def __init__(self, is_shown: bool | None) -> None:
        self._is_shown = is_shown
        self._bar: tqdm[NoReturn] | None = None

    def __call__(self, done: int, total: int, note: str) -> None:
        if self._is_shown is None:
            self._is_shown = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if not self._is_shown or total <= 1:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=total, unit="run", leave=False)
        self._bar.total = total
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._bar is not None:
            self._bar.close()
