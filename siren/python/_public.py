"""Siren models. `models()` lists them, and `model(name)` gives one to run."""

from ._builder import Builder
from ._components import Component, Context, Input, Output, Param, State
from ._display import Image
from ._errors import Interrupted, RunError, SirenError, TimeLimitError, UsageError
from ._model import Model, model, models
from ._options import Act, Beta, Change, Gamma, LogNormal, LogUniform, Normal
from ._results import Filtered, Fitted, Forecast, Posterior, Result, Sweep
from ._simulation import Checkpoint, Simulation
from ._types import AgentId, DVec2, DVec3, Field1D, Field2D, Field3D, Grid2D, Grid3D, IVec2, IVec3, Vec2, Vec3, usize

__all__ = [
    "Act",
    "AgentId",
    "Beta",
    "Builder",
    "Change",
    "Checkpoint",
    "Component",
    "Context",
    "DVec2",
    "DVec3",
    "Field1D",
    "Field2D",
    "Field3D",
    "Filtered",
    "Fitted",
    "Forecast",
    "Gamma",
    "Grid2D",
    "Grid3D",
    "IVec2",
    "IVec3",
    "Image",
    "Input",
    "Interrupted",
    "LogNormal",
    "LogUniform",
    "Model",
    "Normal",
    "Output",
    "Param",
    "Posterior",
    "Result",
    "RunError",
    "Simulation",
    "SirenError",
    "State",
    "Sweep",
    "TimeLimitError",
    "UsageError",
    "Vec2",
    "Vec3",
    "model",
    "models",
    "usize",
]
