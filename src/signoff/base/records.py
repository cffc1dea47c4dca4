"""The base of everything that is stored, and the limits that stored things keep."""

import platform
from datetime import UTC, datetime
from functools import cache
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

GATE_FORMAT = 1
RESULTS_FORMAT = 1
STUDY_FORMAT = 1

# Nothing that is stored names a group or a category with fewer patients than this.
FEWEST_NAMED = 30

Share = Annotated[float, Field(ge=0, le=1)]


class Record(BaseModel):
    """Plain frozen data, checked when it is made or loaded."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def now() -> datetime:
    """The time stamp of a result."""
    return datetime.now(UTC).replace(microsecond=0)


@cache
def versions() -> dict[str, str]:
    """Those that a result depends on."""
    from importlib.metadata import version

    packages = ("signoff", "lightgbm", "numpy", "polars", "scipy")
    return {"python": platform.python_version(), **{name: version(name) for name in packages}}
