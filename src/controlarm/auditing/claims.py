"""Puts a stage's hypotheses to the verdict rule, and makes a claim of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from controlarm.auditing.findings import Cells, Findings, Need, StageTable
from controlarm.auditing.plan import Plan
from controlarm.auditing.scopes import Scope
from controlarm.auditing.sentences import Circumstances, Wording, blind_controls, sentence, too_few_recordings
from controlarm.core.findings import Claim, Flag, Lead, finite
from controlarm.core.text import listing
from controlarm.stats.paired import mean_of_present, wilcoxon_p
from controlarm.stats.sequential import Look, Schedule, take_look
from controlarm.stats.table import FitTable
from controlarm.stats.verdict import Case, Evidence, Rule, decide, weigh

UNREACHED = "The run was cut short before its first look at this claim. Run the same command again to go on."


@dataclass(frozen=True)
class Hypothesis:
    """A claim in one scope. `case(table)` is what is compared for it, on however many replicates `table` has.

    `reads` is the part of the table that it needs at each look: by default, every fit on its scenarios.
    `against_baselines` if the controls are meant to be good.
    """

    claim: str
    scope: Scope
    case: Callable[[FitTable], Case]
    wording: Wording = field(default_factory=Wording)
    against_baselines: bool = False
    reads: Cells | None = None


@dataclass(frozen=True)
class _Standing:
    """Where a hypothesis stands: its latest `look`, or the `reason` that it has none, and what it needs next."""

    look: Look | None
    reason: str = ""
    need: Need | None = None
    sharing: int = 1  # how many claims share the significance level
    passive: bool = False  # It reads the replicates that the primary claim asks for, and asks for none.


def judge_all(stage: str, plan: Plan, table: StageTable, hypotheses: Sequence[Hypothesis], others: int = 0) -> Findings:
    """A claim for each hypothesis, the primary one first.

    That one has the whole significance level. The rest share it again, with the stage's `others`, judged elsewhere.
    """
    primary = [each for each in hypotheses if each.scope.primary]
    details = [each for each in hypotheses if not each.scope.primary]
    passive = bool(primary) and not plan.preset.follows_details
    standings = [*_standings(stage, plan, table, primary), *_standings(stage, plan, table, details, others, passive)]
    claims, crowded, blind = [], [], []
    for hypothesis, standing in zip(primary + details, standings, strict=True):
        scope = hypothesis.scope
        if standing.look is None:
            blank = not_tested(stage, plan, hypothesis.claim, scope.name, standing.reason)
            claims.append(replace(blank, primary=scope.primary))
            continue
        claim, decision = _claim(stage, plan, hypothesis, standing.look, standing), standing.look.decision
        best = max(finite(comparison.bar) or 0.0 for comparison in decision.evidence.case.comparisons)
        if hypothesis.against_baselines and claim.effect is not None and best < plan.protocol.blind_below:
            claim = replace(claim, reason=f"{claim.reason} {blind_controls(best)}")
            blind.append(claim.scope)
        if decision.obstacle == "ceiling" or decision.evidence.at_ceiling:
            crowded.append(claim.scope)
        claims.append(claim)
    flags = ceiling_flags(stage, plan, crowded) + _blind_flags(stage, plan, blind)
    return Findings(tuple(claims), flags, needs=tuple(each.need for each in standings if each.need))


def _standings(
    stage: str, plan: Plan, table: StageTable, hypotheses: Sequence[Hypothesis], others: int = 0, passive: bool = False
) -> list[_Standing]:
    if plan.looks(stage):
        sharing = len(hypotheses) + others
        found = [_in_turn(stage, plan, table, each, sharing, passive) for each in hypotheses]
        return [replace(each, sharing=sharing, passive=passive, need=None if passive else each.need) for each in found]
    cases = [case_on(each, table) for each in hypotheses]
    # A family's share of a fixed number of replicates is too few for a lead to survive on, even provisionally.
    rules = [replace(rule_in(plan, each.scope), share=1.0, interim=each.scope.stride > 1) for each in hypotheses]
    testable = [index for index, case in enumerate(cases) if case.comparisons]
    weighed = [weigh(cases[index], rules[index]) for index in testable]
    decisions = dict(zip(testable, decide(weighed, [rules[index] for index in testable], others), strict=True))
    return [
        _Standing(Look(decisions[index], replace(rules[index], interim=False)), sharing=len(testable))
        if index in decisions
        else _Standing(None, each.wording.empty)
        for index, each in enumerate(hypotheses)
    ]


def case_on(hypothesis: Hypothesis, table: FitTable, replicates: int | None = None) -> Case:
    scope = hypothesis.scope
    case = hypothesis.case(table.only(slice(scope.offset, replicates and replicates * scope.stride, scope.stride)))
    return replace(case, systems=len(scope.systems) or 1)


def rule_in(plan: Plan, scope: Scope) -> Rule:
    real = plan.protocol.real_rule
    return replace(plan.rule, fewest=real.fewest) if real and scope.recordings else plan.rule


def _in_turn(
    stage: str, plan: Plan, table: StageTable, hypothesis: Hypothesis, sharing: int, passive: bool
) -> _Standing:
    """Take the claim's looks from the first, until one stops it or the table has too few replicates for the next."""
    scope, scenarios = hypothesis.scope, plan.scenarios_of(stage)
    cells, rule = hypothesis.reads or Cells(scope.scenarios), rule_in(plan, scope)
    most = {name: scenarios[name].replicates(plan.preset.looks[-1]) for name in cells.scenarios}
    schedule = Schedule(plan.preset.looks, max(most.values()))
    there = {name: 0 if table.waits_for(cells) else table.replicates(cells, name) // scope.stride for name in most}
    look, size = None, schedule.looks[0]
    while all(there[name] >= min(size, most[name]) for name in most):
        if not (case := case_on(hypothesis, table, size)).comparisons:
            return _Standing(None, hypothesis.wording.empty)
        look = take_look(case, size, schedule, rule, sharing)
        if not (size := look.following):
            return _Standing(look)
    few = min(there.values())
    if passive and not look and few and (case := case_on(hypothesis, table, few)).comparisons:
        first = schedule.rule_at(size, rule)  # Short of its first look, a detail is described and decides nothing.
        look = Look(replace(decide([weigh(case, first)], first, sharing - 1)[0], verdict="inconclusive"), first, size)
    need = Need(hypothesis.claim, scope.name, size * scope.stride, cells, look.chance if look else 1.0)
    return _Standing(look, UNREACHED, need)


def ceiling_flags(stage: str, plan: Plan, scopes: Sequence[str]) -> tuple[Flag, ...]:
    message = f"In {stage}, AUROC is above {plan.rule.ceiling:g} for {listing(scopes)}, which leaves no room to lead."
    return (Flag("ceiling", message),) if scopes else ()


def _blind_flags(stage: str, plan: Plan, scopes: Sequence[str]) -> tuple[Flag, ...]:
    message = (
        f"In {stage}, the controls can't see {listing(dict.fromkeys(scopes))}: the best of them has an AUROC under "
        f"{plan.protocol.blind_below:g}, so almost any method that sees something there beats them."
    )
    return (Flag("blind-controls", message),) if scopes else ()


def not_tested(stage: str, plan: Plan, claim: str, scope: str, reason: str) -> Claim:
    return Claim(stage, claim, scope, "not tested", "unclear", plan.preset.provisional, reason)


def _claim(stage: str, plan: Plan, hypothesis: Hypothesis, look: Look, standing: _Standing) -> Claim:
    scope, decision, wording = hypothesis.scope, look.decision, hypothesis.wording
    leads = _leads(decision.evidence, look.rule.spent)
    lead = leads[decision.decisive]
    scenarios = filter(None, map(plan.scenarios_of(stage).get, scope.scenarios))
    available = min((scenario.available for scenario in scenarios if scenario.available), default=None)
    too_few = available is not None and available < look.rule.fewest
    given = Circumstances(
        plan.name, wording.systems or scope.systems or scope.scenarios, standing.sharing, available, standing.passive
    )
    claim = Claim(
        stage,
        hypothesis.claim,
        scope.name,
        decision.verdict,
        decision.standing,
        plan.preset.provisional or too_few,
        sentence(look, lead, wording, given),
        control=lead.control,
        effect=lead.effect,
        low=lead.low,
        high=lead.high,
        n=lead.n,
        p=decision.p,
        wilcoxon_p=lead.wilcoxon_p,
        leads=leads,
        primary=scope.primary,
    )
    if too_few and scope.recordings and lead.effect is not None:
        reason = too_few_recordings(look, lead, wording, given)
        return replace(claim, verdict="inconclusive", standing="unclear", reason=reason)
    return claim


def _leads(evidence: Evidence, level: float) -> tuple[Lead, ...]:
    # From a few skewed replicates, an interval can run past any lead that is possible.
    limit = np.maximum(np.abs(evidence.leads.mean), 1.0)
    low, high = np.clip(evidence.leads.interval(level), -limit, limit)
    return tuple(
        Lead(
            comparison.control,
            finite(evidence.leads.mean[index]),
            finite(low[index]),
            finite(high[index]),
            int(evidence.leads.n[index]),
            float(evidence.p[index]),
            wilcoxon_p(mean_of_present(comparison.leads.known, axis=0)),
        )
        for index, comparison in enumerate(evidence.case.comparisons)
    )
