"""Everything that a certification found. The report is drawn from this alone."""

from datetime import datetime

from signoff.base.records import RESULTS_FORMAT, Record
from signoff.gate.advice import Advice
from signoff.gate.breakdown import Group
from signoff.gate.cautions import Warned
from signoff.gate.certificate import Certificate, Provenance
from signoff.gate.evidence import CurvePoint, ModelQuality, Residual, Workload
from signoff.tables.loading import Inventory


class Attempt(Record):
    """One confidence score that was tested, and the rows it used."""

    confidence: str
    delta: float
    fitted: bool  # the rows set aside fitted something, besides planning the test
    rows_aside: int
    test_rows: int
    automatic: float  # on the rows that every attempt tested
    chosen: bool


class Results(Record):
    """The contents of results.json. It holds no row, and names no group of under 30 patients."""

    format: int = RESULTS_FORMAT
    created: datetime
    title: str | None
    gate: str  # its checksum
    certificate: Certificate
    advice: Advice | None
    confidence: str  # the score's name, or 'column'
    threshold: float
    # Where the score alone decides: about the scores from which "no" and "yes" are automatic.
    automatic_from: tuple[float | None, float | None]
    columns_needed: tuple[str, ...]
    columns_guarded: tuple[str, ...]
    features: tuple[str, ...]
    rare_groups: int  # of `within`, too small to name
    workload: Workload
    cautions: tuple[Warned, ...]
    groups: tuple[Group, ...]
    curve: tuple[CurvePoint, ...]
    residuals: tuple[Residual, ...]
    model: ModelQuality
    attempts: tuple[Attempt, ...]
    patients: int
    table: Inventory
    provenance: Provenance
