"""The rule that turns rows into verdicts, and the pages that show them."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from minekeras.contracts.claims import Claim, Measured, Row, means
from minekeras.scores.progress import late_gain
from minekeras.workflows.reproduce.jobs import paper_jobs
from minekeras.workflows.reproduce.options import papers
from minekeras.workflows.reproduce.verdicts import declared, judge, verdict

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/papers.py"))
CLAIM = Claim.of("It helps", "with", "without", "score", {"with": 0.9, "without": 0.8})


def rows(gain, seeds=3, noise=0.01):
    """Two rows whose samples differ widely in difficulty, but are equally hard for both."""
    rng = np.random.default_rng(0)
    hardness = rng.uniform(0.2, 0.8, 30)

    def row(name, shift):
        found = Measured.of([[{"score": x}] for x in hardness + shift + rng.normal(0, noise, 30)], means)
        return Row(name, found.scores, draws=found.draws, units=found.units, late_gains=[0.01])

    return {name: [row(name, shift) for _ in range(seeds)] for name, shift in (("with", gain), ("without", 0))}


@pytest.mark.parametrize(
    ("low", "high", "effect", "expected"),
    [
        (0.001, 0.002, 0.1, "supported"),  # Also where it is far smaller than the paper's.
        (0, 0.049, 0.1, "contradicted"),
        (-0.3, -0.2, 0.1, "contradicted"),
        (0, 0.05, 0.1, "undecided"),
        (-0.1, 0.2, 0.1, "undecided"),
        (-0.3, -0.2, None, "contradicted"),
        (-0.3, 0.001, None, "undecided"),
        (0.2, 0.3, None, "supported"),
    ],
)
def test_the_rule(low, high, effect, expected):
    assert verdict(low, high, effect) == expected


@pytest.mark.parametrize(
    ("gain", "noise", "expected"), [(0.02, 0.01, "supported"), (0, 0.01, "contradicted"), (0.02, 0.5, "undecided")]
)
def test_pairing_sees_a_gain_far_smaller_than_the_samples_differ(gain, noise, expected):
    found = judge(CLAIM, rows(gain, noise=noise), "cpu")
    assert found["verdict"] == expected and found["low"] < gain < found["high"] and found["seeds"] == 3


def test_what_leaves_a_clear_gain_undecided():
    def with_gains(*gains):
        found = rows(0.1)
        return found | {
            "without": [replace(r, late_gains=[0, g]) for r, g in zip(found["without"], gains, strict=True)]
        }

    assert judge(CLAIM, with_gains(0.1, 0.02, 0.02), "paper")["verdict"] == "supported"
    idle = rows(0.1)
    idle["without"][2] = replace(idle["without"][2], obstacle="it is idle")
    for found, scale, why in [
        (rows(0.1), "smoke", "smoke scale"),
        (rows(0.1, seeds=2), "cpu", "under 3 seeds"),
        (with_gains(0.1, 0.03, 0.03), "cpu", "far from converged: without"),
        (with_gains(0, 0, None), "cpu", "far from converged: without"),
        (idle, "cpu", "it is idle"),
        (rows(0, noise=0), "cpu", "the test samples cannot tell the rows apart"),
    ]:
        assert {"verdict": "undecided", "why": why}.items() <= judge(CLAIM, found, scale).items()


@pytest.mark.parametrize(("gain", "expected"), [(0.1, "supported"), (-0.1, "undecided")])
def test_a_row_that_was_held_back_may_win_but_not_lose(gain, expected):
    found = rows(gain)
    found["with"][2] = replace(found["with"][2], obstacle="it is idle")
    assert judge(CLAIM, found, "cpu")["verdict"] == expected


@pytest.mark.parametrize(
    ("scores", "higher", "gain"),
    [
        ([0.5, 0.6, 0.8], True, 0.25),
        ([0.5, 0.8, 0.6], True, 0),
        ([9, 8, 6], False, 0.25),
        ([9, 6, 8], False, 0),
        ([0, 0, 0.3], True, 1),
        ([np.nan, np.nan, 0.8], True, None),
        ([0.8], True, None),
    ],
)
def test_the_late_gain_by_hand(scores, higher, gain):
    assert late_gain([200, 400, 600][: len(scores)], scores, higher) == pytest.approx(gain)


def test_a_saving_is_a_share_and_several_rows_count_by_their_mean():
    assert Claim.of("", "new", "old", "fid", {"new": 76.32, "old": 280.11}, reduces=True).effect == pytest.approx(
        0.7275, abs=1e-4
    )
    found = rows(0.3, noise=0.001) | {"more": rows(0.1, noise=0.001)["with"]}
    both = Claim.of("", ["with", "more"], "without", "score", None, margin=0.05)
    assert judge(both, found, "cpu")["effect"] == pytest.approx(0.25, abs=0.001)


@pytest.mark.parametrize("paper", papers())
def test_a_page_shows_its_committed_claims_and_those_follow_the_code_and_the_rule(paper):
    assert SCRIPT["page"](paper) == (SCRIPT["PAGES"] / f"{paper}.md").read_text(encoding="utf-8")
    claims = [declared(job.name, claim) for job in paper_jobs(paper, "cpu") for claim in job.experiment.claims]
    assert len({claim["claim"] for claim in claims}) == len(claims) > 5
    assert all(claim["paper_effect"] is None or claim["paper_effect"] > 0 for claim in claims)
    for path in (SCRIPT["PAGES"] / "results" / paper).glob("*/claims.csv"):
        assert path.parent.name in SCRIPT["SETS"][paper]
        for row in SCRIPT["read_claims"](path):
            assert any(claim.items() <= row.items() for claim in claims)
            if row["verdict"] != "undecided":
                assert row["verdict"] == verdict(row["low"], row["high"], row["paper_effect"])
                assert int(row["seeds"]) >= 3 and row["scale"] != "smoke"


def test_the_overview_counts_each_claim_once():
    assert SCRIPT["guide"]() == SCRIPT["GUIDE"].read_text(encoding="utf-8")
    for paper in papers():
        assert sum(SCRIPT["tally"](paper)) == sum(len(job.experiment.claims) for job in paper_jobs(paper, "cpu"))


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_a_readme_repeats_each_paper_s_counts(name):
    text = (SCRIPT["PAGES"].parents[1] / name).read_text(encoding="utf-8")
    for paper in papers():
        assert f"(docs/papers/{paper}.md) | {' | '.join(map(str, SCRIPT['tally'](paper)))} |" in text
