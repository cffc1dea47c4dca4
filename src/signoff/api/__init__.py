"""The public functions, which join the layers below."""

from signoff.api.auditing import Audit, audit
from signoff.api.certification import Certification, certify
from signoff.api.demonstration import demo
from signoff.api.validating import Validation, validate
from signoff.base.errors import InputError
from signoff.gate.gate import Gate, load_gate

__all__ = [
    "Audit",
    "Certification",
    "Gate",
    "InputError",
    "Validation",
    "audit",
    "certify",
    "demo",
    "load_gate",
    "validate",
]
