"""When a method fails on all of its first fits, the run stops early."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from controlarm.core.text import count
from controlarm.fits import Fit, Result

_TRIES = 2  # on one scenario, before the method's other fits there wait
_SCENARIOS = 3  # that must all fail, since a method may rightly refuse one


@dataclass
class _Record:
    name: str
    succeeded: bool = False
    failures: Counter[str] = field(default_factory=Counter)  # by scenario
    running: Counter[str] = field(default_factory=Counter)
    cause: str = ""


class FirstFits:
    """Follows each isolated method until its first success.

    Plans come sorted by scenario. So fits on a scenario that has only failed are held back, and the method meets
    another scenario soon, without first hanging on every replicate of this one.
    """

    def __init__(self) -> None:
        self._records: dict[str, _Record] = {}
        self._held: dict[str, list[Fit]] = defaultdict(list)
        self.stopped = ""

    def holds(self, version: str, fit: Fit) -> bool:
        """Keep `fit` for later, if it is to wait."""
        record = self._record(version, fit)
        if record.succeeded or record.failures[fit.scenario] < _TRIES:
            return False
        self._held[version].append(fit)
        return True

    def started(self, version: str, fit: Fit) -> None:
        self._record(version, fit).running[fit.scenario] += 1

    def cached(self, version: str, fit: Fit) -> None:
        self._record(version, fit).succeeded = True

    def ended(self, version: str, fit: Fit, result: Result) -> None:
        record = self._record(version, fit)
        record.running[fit.scenario] -= 1
        record.succeeded |= result.status == "ok"
        if not record.succeeded:
            record.failures[fit.scenario] += 1
            record.cause = result.cause
            # A refusal is quicker than a fit: wait for the scenarios that may yet succeed.
            undecided = any(record.failures[scenario] < _TRIES for scenario in +record.running)
            if not undecided and record.failures.total() >= _TRIES * _SCENARIOS:
                self._stop_if_failed_on(_SCENARIOS, record)

    def release(self) -> list[Fit]:
        """The fits held back, once all others have ended. Failing on each of several scenarios stops the run."""
        for version in self._held:
            self._stop_if_failed_on(2, self._records[version])
        held = [fit for fits in self._held.values() for fit in fits]
        self._held.clear()
        return held

    def _record(self, version: str, fit: Fit) -> _Record:
        if version not in self._records:
            self._records[version] = _Record(fit.method.name)
        return self._records[version]

    def _stop_if_failed_on(self, scenarios: int, record: _Record) -> None:
        if not self.stopped and not record.succeeded and len(record.failures) >= scenarios:
            self.stopped = (
                f"{record.name} failed on all of its first {count(record.failures.total(), 'fit')}, "
                f"across {count(len(record.failures), 'scenario')}. The last cause: {record.cause}"
            )
