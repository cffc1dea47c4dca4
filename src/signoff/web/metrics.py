"""The service's figures for Prometheus. No label comes from a patient's row."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from signoff.gate.decided import DECISIONS
from signoff.live.findings import Monitored
from signoff.live.state import State


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        decisions = Counter(
            "signoff_decisions", "Answered by this server.", ["decision"], registry=own
        )
        self.decisions = {name: decisions.labels(name) for name in DECISIONS}
        self.refusals = Counter("signoff_refusals", "By HTTP status.", ["status"], registry=own)
        self.seconds = Histogram("signoff_decision_seconds", "To decide and log.", registry=own)

    def text(self, state: State, found: Monitored, looked: float) -> bytes:
        registry = CollectorRegistry()

        def gauge(name: str, text: str, value: float) -> None:
            Gauge(f"signoff_{name}", text, registry=registry).set(value)

        gauge("suspended", "1 while the gate is suspended.", state.suspension is not None)
        gauge("shadow", "1 in shadow mode.", state.shadow)
        gauge("log_entries", "Entries in the log.", state.seq)
        gauge("alarm", "1 once a budget is exceeded.", state.gate in state.alarms)
        gauge(
            "warnings",
            "Budgets that overdue outcomes may exceed.",
            sum(t.status == "warning" for t in found.tests),
        )
        gauge("drifted", "Columns that have drifted.", sum(s.beyond_chance for s in found.shifts))
        gauge("overdue_outcomes", "Of this gate.", found.overall.counts["overdue"])
        gauge("review_queue", "Decisions that wait for a reviewer.", found.waiting)
        gauge("monitor_age_seconds", "Since the monitor last ran.", time.monotonic() - looked)
        evidence = Gauge("signoff_evidence", "The alarm is at 1.", ["budget"], registry=registry)
        for budget in found.budgets:
            evidence.labels(budget).set(max(t.evidence for t in found.tests if t.budget == budget))
        return generate_latest(self._registry) + generate_latest(registry)
