"""Puts a stage's cases to the verdict rule, and words the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from controlarm.core.findings import Claim, Flag, Lead, finite
from controlarm.core.text import listing
from controlarm.stages.design import Design
from controlarm.stages.sentences import Wording, sentence
from controlarm.stats.paired import mean_of_present, wilcoxon_p
from controlarm.stats.verdict import Case, Decision, Evidence, decide, weigh


@dataclass(frozen=True)
class Hypothesis:
    """A claim in one scope, with what is compared for it."""

    claim: str
    scope: str
    scenarios: Sequence[str]
    case: Case
    wording: Wording = Wording()  # noqa: RUF009 (it is frozen)


def judge_all(
    stage: str, design: Design, hypotheses: Sequence[Hypothesis], others: int = 0
) -> tuple[tuple[Claim, ...], tuple[Flag, ...]]:
    """A claim for each hypothesis, and a flag if any lacked room. The stage's `others` are judged elsewhere."""
    testable = [hypothesis for hypothesis in hypotheses if hypothesis.case.comparisons]
    decisions = iter(decide([weigh(hypothesis.case, design.rule) for hypothesis in testable], design.rule, others))
    claims, crowded = [], []
    for hypothesis in hypotheses:
        if not hypothesis.case.comparisons:
            claims.append(not_tested(stage, design, hypothesis.claim, hypothesis.scope, hypothesis.wording.empty))
            continue
        decision = next(decisions)
        claims.append(_claim(stage, design, hypothesis, decision, len(testable)))
        if decision.obstacle == "ceiling" or decision.evidence.at_ceiling:
            crowded.append(hypothesis.scope)
    return tuple(claims), ceiling_flags(stage, design, crowded)


def ceiling_flags(stage: str, design: Design, scopes: Sequence[str]) -> tuple[Flag, ...]:
    message = f"In {stage}, AUROC is above {design.rule.ceiling:g} for {listing(scopes)}, which leaves no room to lead."
    return (Flag("ceiling", message),) if scopes else ()


def not_tested(stage: str, design: Design, claim: str, scope: str, reason: str) -> Claim:
    return Claim(stage, claim, scope, "not tested", "unclear", design.preset.provisional, reason)


def _claim(stage: str, design: Design, hypothesis: Hypothesis, decision: Decision, claims: int) -> Claim:
    leads = _leads(decision.evidence, design.rule.level)
    lead = leads[decision.decisive]
    return Claim(
        stage,
        hypothesis.claim,
        hypothesis.scope,
        decision.verdict,
        decision.standing,
        design.preset.provisional,
        sentence(decision, lead, hypothesis.wording, hypothesis.scenarios, design.rule, claims),
        control=lead.control,
        effect=lead.effect,
        low=lead.low,
        high=lead.high,
        n=lead.n,
        p=decision.p,
        wilcoxon_p=lead.wilcoxon_p,
        leads=leads,
    )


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
