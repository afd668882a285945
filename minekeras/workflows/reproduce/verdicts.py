"""From a table's rows over the seeds to a verdict on each of its claims."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minekeras.contracts.claims import Claim, Row
from minekeras.scores.effects import seed_interval
from minekeras.scores.progress import STILL_LEARNING
from minekeras.workflows.reproduce.jobs import Job
from minekeras.workflows.reproduce.record import SIMULATED, Entry, Record

SEEDS = 3
RULE = (
    "A claim is supported if its 95% interval over seeds and test samples lies above zero, and else contradicted if "
    "the interval's top is under half the paper's effect."
)


def verdict(low: float, high: float, effect: float | None) -> str:
    """What an interval says of a claim whose size in the paper is `effect`. Any size is above a top under zero."""
    if low > 0:
        return "supported"
    return "contradicted" if high < (effect or 0) / 2 else "undecided"


def _is_converged(seeds: Sequence[Row]) -> bool:
    """Whether each model behind a row is, as a mean over the seeds. One that diverged is not."""
    return bool(np.all(np.array([row.late_gains for row in seeds], float).mean(axis=0) <= STILL_LEARNING))


def judge(claim: Claim, rows: dict[str, list[Row]], scale: str) -> dict[str, Any]:
    """Our effect, its interval and the verdict. `rows` has each row's version for each seed."""

    def side(names: Sequence[str]) -> np.ndarray:
        """(seeds, 1 + draws): the score, and then its draws."""
        values = [[[row.scores[claim.score], *row.draws.get(claim.score, ())] for row in rows[n]] for n in names]
        fewest = min(len(each) for seeds in values for each in seeds)
        return np.array([[each[:fewest] for each in seeds] for seeds in values], float).mean(axis=0)

    better, worse, names = side(claim.better), side(claim.worse), claim.better + claim.worse
    shared = min(better.shape[1], worse.shape[1])
    with np.errstate(all="ignore"):
        sizes = claim.size(better[:, :shared], worse[:, :shared])
    known = bool(np.isfinite(sizes[:, 0]).all())
    interval = seed_interval(sizes[:, 0], sizes[:, 1:], rows[names[0]][0].units) if known else None
    learning = [name for name in names if not _is_converged(rows[name])]
    # What held a row back can explain its loss, but not its win.
    held_back = claim.worse if interval and interval[0] > 0 else names
    obstacles = {
        "smoke scale": scale == "smoke",
        f"under {SEEDS} seeds": len(sizes) < SEEDS,
        **{row.obstacle: row.obstacle for name in held_back for row in rows[name]},
        f"far from converged: {'; '.join(learning)}": learning,
        "the test samples cannot tell the rows apart": interval is None,
    }
    why = next((text for text, holds in obstacles.items() if holds), "")
    found = verdict(*interval, claim.effect) if interval and not why else "undecided"
    numbers = (sizes[:, 0].mean(), *(interval or (None, None)), worse[:, 0].mean()) if known else (None,) * 4
    return {
        **{
            name: None if value is None else float(f"{value:.6g}")
            for name, value in zip(("effect", "low", "high", "baseline"), numbers, strict=True)
        },
        "verdict": found,
        "why": why or ("the interval is too wide" if found == "undecided" else ""),
        "seeds": len(sizes),
    }


def declared(table: str, claim: Claim) -> dict[str, Any]:
    """The columns of `claims.csv` that need no run."""
    return {
        "table": table,
        "claim": claim.text,
        "better": "; ".join(claim.better),
        "worse": "; ".join(claim.worse),
        "score": claim.measure,
        "paper_effect": claim.effect,
    }


def _by_name(entry: Entry) -> dict[str, list[Row]]:
    seeds = zip(*(outcome.rows for outcome in entry.outcomes), strict=True)
    return {versions[0].name: list(versions) for versions in seeds if not versions[0].sweep}


def judged(jobs: Sequence[Job], record: Record) -> list[dict[str, Any]]:
    """The rows of `claims.csv`: each claim whose rows and score the record has."""
    found, scale = [], record.settings["scale"]
    for job in (job for job in jobs if job.name in record.tables):
        entry = record.tables[job.name]
        rows, data = _by_name(entry), SIMULATED if entry.data == SIMULATED else f"./{Path(entry.data).name}"
        for claim in job.experiment.claims:
            if all(name in rows and claim.score in rows[name][0].scores for name in claim.better + claim.worse):
                facts = {"samples": entry.outcomes[0].samples, "scale": scale, "data": data}
                found.append(declared(job.name, claim) | judge(claim, rows, scale) | facts)
    return found
