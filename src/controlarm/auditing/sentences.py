"""A verdict in words: how the method stands, by how much, and what follows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from controlarm.core.findings import Lead, Standing, Verdict
from controlarm.core.text import count, listing, signed
from controlarm.stats.sequential import Look
from controlarm.stats.verdict import Decision, Rule, replicates_needed

_STANDS: dict[Standing, str] = {
    "ahead": "is ahead of",
    "level": "is level with",
    "behind": "is behind",
    "unclear": "is not clearly ahead of or behind",
}
_MOST_REPLICATES = 10_000


@dataclass(frozen=True)
class Wording:
    """How a claim's sentence names things. `phrases` stand for controls whose names don't explain themselves."""

    opening: str = ""  # what stands before the method's name
    unit: str = "AUROC"
    phrases: Mapping[str, str] = field(default_factory=dict)
    empty: str = "Every control's scores all tie here, so there is nothing to beat. Add a control with --control."
    units: Mapping[str, str] = field(default_factory=dict)  # for the controls that are compared in another unit
    systems: Sequence[str] = ()  # what to call the systems, if they are not the claim's scenarios
    closing: str = ""  # a further sentence, such as what the verdict generalises over

    def phrase(self, control: str) -> str:
        return self.phrases.get(control, control)


@dataclass(frozen=True)
class Circumstances:
    """The audited method's `name`, the `systems` of a claim, and how many `claims` share its significance level.

    `available` is how many replicates exist, if they are recorded. A `detail` gets no replicates of its own.
    """

    name: str
    systems: Sequence[str]
    claims: int
    available: int | None = None
    detail: bool = False


def sentence(look: Look, lead: Lead, wording: Wording, given: Circumstances) -> str:
    decision, rule = look.decision, look.rule
    if lead.effect is None:
        return "Too few fits finished to compare anything: mend the failures, and run the same command again."
    comparisons = decision.evidence.case.comparisons
    other = wording.phrase(lead.control)
    if decision.verdict == "survives" and len(comparisons) > 1:
        other = f"every control, and closest to {other}"
    relation = stands(decision.standing, decision.verdict, lead)
    measured = figures(lead, wording.units.get(lead.control, wording.unit), rule)
    opening = f"{wording.opening}{given.name} {relation} {other} ({measured})"
    return f"{opening}{_consequence(look, wording, given)}. {wording.closing}".rstrip()


def too_few_recordings(look: Look, lead: Lead, wording: Wording, given: Circumstances) -> str:
    """In place of `sentence`, where the data is too small for any verdict."""
    return (
        f"The lead of {given.name} over {wording.phrase(lead.control)}, the best control, is {signed(lead.effect)} "
        f"{wording.unit}. Deciding takes {look.rule.fewest} recordings, and this data has {given.available}."
    )


def blind_controls(best: float) -> str:
    """After `sentence`, where even the `best` control's score is near chance."""
    return f"The controls can't see this: the best of them scores only {best:.2f}, so a lead means little."


def figures(lead: Lead, unit: str, rule: Rule, replicates: bool = True) -> str:
    """`+0.021 AUROC, 95% interval +0.012 to +0.030, 50 replicates`."""
    parts = [f"{signed(lead.effect)} {unit}"]
    if lead.low is not None and lead.high is not None:
        parts.append(f"{100 * (1 - rule.level):g}% interval {signed(lead.low)} to {signed(lead.high)}")
    return ", ".join([*parts, count(lead.n, "replicate")] if replicates else parts)


def stands(standing: Standing, verdict: Verdict, lead: Lead) -> str:
    if standing == "unclear" and verdict == "refuted":
        return "is no better than"
    # Its own interval lies under zero, but with this many controls one may do so by chance.
    if standing == "unclear" and lead.high is not None and lead.high < 0:
        return "may be behind"
    return _STANDS[standing]


def _consequence(look: Look, wording: Wording, given: Circumstances) -> str:
    decision, rule, evidence = look.decision, look.rule, look.decision.evidence
    if look.following and given.detail:
        return "; this detail has too few replicates to decide, and --preset standard follows it up"
    if look.following and decision.obstacle != "failures":
        return f"; the budget ran out before its look at {look.following} replicates, so run it again to go on"
    if decision.verdict == "refuted" and decision.standing != "behind":
        return f": any lead is under the margin of {rule.margin:g}"
    if decision.obstacle == "one system" and evidence.rests_on:
        control, system = evidence.rests_on
        other = wording.phrase(evidence.case.comparisons[control].control)
        return f", but its lead over {other} rests on {given.systems[system]} alone"
    if evidence.lost and (
        decision.obstacle == "scenario" or (decision.obstacle == "noise" and evidence.ahead_by_margin)
    ):
        control, scenario = evidence.lost
        other = wording.phrase(evidence.case.comparisons[control].control)
        return f", but is behind {other} on {given.systems[scenario]}, which more replicates would not change"
    match decision.obstacle:
        case "noise":
            lost = "" if all(c.leads.complete for c in evidence.case.comparisons) else "some fits failed, and "
            futile = "going on was unlikely to decide it, and " * rule.interim
            return f"; {lost}{futile}{_more_replicates(decision, rule, given)}"
        case "small":
            unseen = f"a collapse too rare to show in {evidence.replicates} replicates could cancel so small a lead"
            return f"; {unseen}, and {_more_replicates(decision, rule, given)}"
        case "identical":
            tied = evidence.case.comparisons[int(evidence.leads.all_zero.argmax())].control
            return f"; it ties with {wording.phrase(tied)} on every replicate, so no number of them would show a lead"
        case "ceiling":
            return f"; AUROC here is already above {rule.ceiling:g}, which leaves no room for a lead"
        case "failures":
            unsure = [wording.phrase(c.control) for c in evidence.case.comparisons if not c.leads.complete]
            where = "" if len(unsure) == len(evidence.case.comparisons) else f" of {listing(unsure)}"
            return f"; the failed fits{where} leave the verdict open, so mend them and run the same command again"
        case "undertrained":
            who = "it" if evidence.refuting.any() else "a control"
            return f"; {who} is undertrained here, so that decides nothing until it is trained for longer"
    return ""


def _more_replicates(decision: Decision, rule: Rule, given: Circumstances) -> str:
    needed = replicates_needed(decision.evidence, given.claims, rule)
    if given.available and (not needed <= given.available or given.available == decision.evidence.replicates):
        return f"this data has only {count(given.available, 'replicate')}, which is too few to decide"
    if not needed < _MOST_REPLICATES:
        return f"a fresh run would need over {_MOST_REPLICATES:,} replicates to decide"
    needed = max(needed, float(decision.evidence.leads.n.max()) + 1)
    step = 10 ** max(int(math.log10(needed)) - 1, 1)
    return f"a fresh run would need about {math.ceil(needed / step) * step:,} replicates to decide"
