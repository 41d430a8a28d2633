"""Puts a stage's cases to the verdict rule, and words the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from controlarm.core.findings import Claim, Flag, Lead, finite
from controlarm.core.text import listing
from controlarm.judging.plan import Plan
from controlarm.judging.sentences import Wording, sentence
from controlarm.protocols.protocol import FEWEST_FINAL_REPLICATES
from controlarm.stats.paired import mean_of_present, wilcoxon_p
from controlarm.stats.verdict import Case, Decision, Evidence, decide, weigh


@dataclass(frozen=True)
class Hypothesis:
    """A claim in one scope, with what is compared for it. `against_baselines` if the controls are meant to be good."""

    claim: str
    scope: str
    scenarios: Sequence[str]
    case: Case
    wording: Wording = Wording()  # noqa: RUF009 (it is frozen)
    against_baselines: bool = False


def judge_all(
    stage: str, plan: Plan, hypotheses: Sequence[Hypothesis], others: int = 0
) -> tuple[tuple[Claim, ...], tuple[Flag, ...]]:
    """A claim for each hypothesis, and a flag if any lacked room. The stage's `others` are judged elsewhere."""
    testable = [hypothesis for hypothesis in hypotheses if hypothesis.case.comparisons]
    decisions = iter(decide([weigh(hypothesis.case, plan.rule) for hypothesis in testable], plan.rule, others))
    claims, crowded, blind = [], [], []
    for hypothesis in hypotheses:
        if not hypothesis.case.comparisons:
            claims.append(not_tested(stage, plan, hypothesis.claim, hypothesis.scope, hypothesis.wording.empty))
            continue
        decision = next(decisions)
        claim = _claim(stage, plan, hypothesis, decision, len(testable))
        best = max(finite(comparison.bar) or 0.0 for comparison in hypothesis.case.comparisons)
        if hypothesis.against_baselines and claim.effect is not None and best < plan.protocol.blind_below:
            blind.append(hypothesis.scope)
            caveat = f"The controls can't see this: the best of them scores only {best:.2f}, so a lead means little."
            claim = replace(claim, reason=f"{claim.reason} {caveat}")
        claims.append(claim)
        if decision.obstacle == "ceiling" or decision.evidence.at_ceiling:
            crowded.append(hypothesis.scope)
    return tuple(claims), ceiling_flags(stage, plan, crowded) + _blind_flags(stage, plan, blind)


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


def _claim(stage: str, plan: Plan, hypothesis: Hypothesis, decision: Decision, claims: int) -> Claim:
    leads = _leads(decision.evidence, plan.rule.level)
    lead = leads[decision.decisive]
    return Claim(
        stage,
        hypothesis.claim,
        hypothesis.scope,
        decision.verdict,
        decision.standing,
        plan.preset.provisional or _too_few(stage, plan, hypothesis),
        sentence(decision, lead, hypothesis.wording, hypothesis.scenarios, plan.rule, claims),
        control=lead.control,
        effect=lead.effect,
        low=lead.low,
        high=lead.high,
        n=lead.n,
        p=decision.p,
        wilcoxon_p=lead.wilcoxon_p,
        leads=leads,
    )


def _too_few(stage: str, plan: Plan, hypothesis: Hypothesis) -> bool:
    """Whether recorded data has too few replicates for a final verdict."""
    scenarios = filter(None, (plan.listed.get((stage, name)) for name in hypothesis.scenarios))
    return any(scenario.replicates(FEWEST_FINAL_REPLICATES) < FEWEST_FINAL_REPLICATES for scenario in scenarios)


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
