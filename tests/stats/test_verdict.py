import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.stats.bounded import Bounded
from controlarm.stats.verdict import Case, Comparison, Rule, decide, replicates_needed, weigh

RULE = Rule()


def leads(mean, spread=0.01, n=20):
    """Differences with exactly this mean and spread."""
    noise = np.random.default_rng(n).normal(size=n)
    return mean + spread * (noise - noise.mean()) / noise.std(ddof=1)


def over(*scenarios, **more):
    return Comparison("control", Bounded.exact(np.stack(scenarios)), **more)


def judge(*comparisons, **more):
    return decide([weigh(Case(comparisons, **more), RULE)], RULE)[0]


def outcome(decision):
    return decision.verdict, decision.standing, decision.obstacle


@pytest.mark.parametrize(
    ("comparisons", "expected"),
    [
        ([over(leads(0.05)), over(leads(0.03))], ("survives", "ahead", None)),
        ([over(leads(0.05)), over(leads(-0.03))], ("refuted", "behind", None)),
        ([over(leads(-0.045, 0.09)), over(leads(-0.04, 0.005))], ("refuted", "behind", None)),
        ([over(leads(0.0))], ("refuted", "level", None)),
        ([over(leads(0.005, 0.002))], ("refuted", "level", None)),
        ([over(leads(0.05)), over(leads(0.02, 0.1))], ("inconclusive", "unclear", "noise")),
        ([over(leads(0.02, 0.046))], ("inconclusive", "unclear", "noise")),
        ([over(leads(0.009))], ("inconclusive", "ahead", "noise")),
        ([over(leads(0.05)), over(np.zeros(20))], ("inconclusive", "level", "identical")),
        ([over(leads(0.2), leads(-0.05))], ("inconclusive", "ahead", "scenario")),
        ([over(leads(0.002, 0.002), bar=0.995)], ("inconclusive", "level", "ceiling")),
        ([over(leads(0.015, 0.002), bar=0.985)], ("inconclusive", "ahead", "ceiling")),
        ([over(leads(-0.05), bar=0.995)], ("refuted", "behind", None)),
        ([over(leads(-0.05), capped=True)], ("inconclusive", "behind", "ceiling")),
    ],
)
def test_the_rule(comparisons, expected):
    assert outcome(judge(*comparisons)) == expected


def test_holm_makes_a_claim_among_many_harder():
    marginal = weigh(Case([over(leads(0.02, 0.041))]), RULE)
    null = weigh(Case([over(leads(0.0, 0.1))]), RULE)
    assert decide([marginal], RULE)[0].verdict == "survives"
    assert decide([marginal, null, null], RULE)[0].verdict == "inconclusive"
    assert decide([marginal], RULE, others=2)[0].verdict == "inconclusive"


def test_refuting_is_corrected_over_the_controls():
    weak = over(leads(-0.002, 0.023))
    assert judge(weak).verdict == "refuted"
    assert judge(*[weak] * 9).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("candidate", "failures", "verdict"),
    [(0.9, 1, "survives"), (0.63, 1, "inconclusive"), (0.3, 1, "refuted"), (0.58, 2, "inconclusive")],
)
def test_a_verdict_stands_only_with_the_worst_case_for_failed_fits(candidate, failures, verdict):
    control = Bounded.exact(np.full((1, 20), 0.6))
    scores = leads(candidate)[None]
    assert judge(Comparison("c", Bounded.exact(scores) - control)).verdict in ("survives", "refuted")
    decision = judge(Comparison("c", Bounded.unit(scores, np.arange(20) < failures) - control))
    assert decision.verdict == verdict
    assert decision.evidence.leads.n[0] == 20 - failures


def test_with_no_finished_fit_nothing_is_decided():
    unknown = Bounded.unit(np.full((1, 8), np.nan), np.ones((1, 8), bool))
    decision = judge(Comparison("c", unknown - Bounded.exact(np.full((1, 8), 0.9))))
    assert outcome(decision) == ("inconclusive", "unclear", "failures")


def test_an_undertrained_network_is_neither_refuted_nor_worth_beating():
    assert judge(over(leads(-0.2)), candidate_undertrained=True).obstacle == "undertrained"
    assert judge(over(leads(0.2)), control_undertrained=True).obstacle == "undertrained"
    assert judge(over(leads(0.2)), candidate_undertrained=True).verdict == "survives"


@pytest.mark.parametrize(("lead", "verdict"), [(0.025, "survives"), (-0.01, "refuted")])
def test_a_fresh_run_of_the_advised_size_usually_decides(lead, verdict):
    needed = round(replicates_needed(judge(over(leads(lead, 0.08, n=8))).evidence, 1, RULE))
    rng = np.random.default_rng(0)
    fresh = [judge(over(rng.normal(lead, 0.08, needed))).verdict for _ in range(300)]
    assert 0.7 < fresh.count(verdict) / 300 < 0.9


@given(st.integers(0, 10**6))
def test_the_order_of_controls_scenarios_and_systems_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(rng.uniform(-0.02, 0.06), 0.04, (3, 2, 12))
    shuffled = table[::-1, ::-1][..., rng.permutation(12)]
    first, second = (judge(*(over(*rows) for rows in cells)) for cells in (table, shuffled))
    assert outcome(first) == outcome(second)
    assert first.p == pytest.approx(second.p)


@given(st.integers(0, 10**6), st.floats(0.5, 1.0), st.sampled_from([0.01, 0.05]))
def test_perfect_scores_are_never_refuted(seed, level, margin):
    control = np.minimum(np.random.default_rng(seed).normal(level, 0.005, (1, 10)), 1.0)
    rule = Rule(margin=margin)
    case = Case([Comparison("c", Bounded.exact(1 - control), bar=control.mean())])
    assert decide([weigh(case, rule)], rule)[0].verdict != "refuted"
