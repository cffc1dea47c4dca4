"""The public functions, which join the layers below."""

from signoff.api.certification import Certification, certify
from signoff.api.demonstration import demo
from signoff.base.errors import InputError
from signoff.gate.gate import Gate, load_gate

__all__ = ["Certification", "Gate", "InputError", "certify", "demo", "load_gate"]
