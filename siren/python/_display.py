"""How models and scenes look in a notebook."""

import base64
import dataclasses
import html
from collections.abc import Sequence
from typing import Literal

import pandas as pd

from ._options import Path


@dataclasses.dataclass(frozen=True)
class Image:
    """A picture or an animation, which a notebook shows inline."""

    data: bytes = dataclasses.field(repr=False)
    format: Literal["png", "gif"]

    def save(self, path: Path, *, force: bool = False) -> None:
        """Writes the image to a file, which must not exist unless `force` is true."""
        with open(path, "wb" if force else "xb") as file:
            file.write(self.data)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        encoded = base64.b64encode(self.data).decode()
        if self.format == "png":
            return {"image/png": encoded}
        # Not every notebook shows `image/gif`.
        return {"text/html": f'<img alt="An animation of the model" src="data:image/gif;base64,{encoded}">'}


def page(name: str, description: str, parameters: pd.DataFrame, connectors: Sequence[str]) -> str:
    """A model as HTML."""
    parts = [f"<h4>{html.escape(name)}</h4>"]
    parts += [f"<p>{html.escape(paragraph)}</p>" for paragraph in description.split("\n\n")]
    if not parameters.empty:
        parts.append(parameters.fillna("").rename_axis(None).to_html(escape=True))
    if connectors:
        parts.append(f"<pre>{html.escape(chr(10).join(connectors))}</pre>")
    return "\n".join(parts)
