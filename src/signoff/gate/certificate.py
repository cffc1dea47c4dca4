"""What a gate promises, and where it came from."""

from typing import Literal

from pydantic import Field

from signoff.base.records import Record, Share
from signoff.gate.options import Method, Options
from signoff.gate.ruling import Ruling
from signoff.tables.roles import Roles

Budget = Literal["max_error", "max_missed"]


class Test(Record):
    """How the test went in one group, or for everyone if `group` is None.

    The counts are of test rows at the cutoff, and are 0 where nothing passed.
    """

    group: str | None
    status: Literal["certified", "too small", "not certified"]
    rows: int
    events: int
    cutoff: float | None = None
    automatic: int = 0
    errors: int = 0
    missed: int = 0
    binds: Budget | None = None  # which budget stopped a laxer cutoff
    error_bound: Share | None = None  # these two at a declaration rate, whether or not it passed
    missed_bound: Share | None = None


class Certificate(Record):
    """If `certified`: with probability 1 - `delta`, each budget holds in each certified group."""

    certified: bool
    max_error: Share
    max_missed: Share
    delta: Share
    method: Method
    unit: Literal["row", "stay"]  # what the budgets count
    moment: str | None  # how long after its first score a stay is decided
    approximate: bool  # patients repeat, so the tests use an effective sample size
    test_rows: int
    test_patients: int
    tests: tuple[Test, ...]


class Provenance(Record):
    """What it takes to make the same gate again. There is no time stamp, so it is the same file."""

    versions: dict[str, str]
    roles: Roles
    options: Options
    data_hash: str
    panel: Ruling | None = Field(default=None, exclude_if=lambda ruling: ruling is None)
