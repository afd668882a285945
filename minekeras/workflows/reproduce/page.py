"""The words of a reproduction's page: which claims hold, why others are undecided, and what the columns mean."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from minekeras.contracts.spec import TaskSpec
from minekeras.reports import pages
from minekeras.reports.forest import signed, with_interval
from minekeras.tasks import TASKS, task_spec
from minekeras.workflows.reproduce.record import SIMULATED, Record

Claims = Sequence[Mapping[str, Any]]
_VERDICTS = {"contradicted": False, "undecided": None, "supported": True}  # In the page's order.
# By a part of the reason for an undecided claim.
_REMEDIES = {
    "smoke": "Run it without --scale smoke, into a new folder.",
    "seeds": "Run the same command with more --seeds. What is done is kept.",
    "too wide": "Narrow the intervals with more --seeds, or with more test samples.",
    "converged": "Give each row more --steps, --epochs or --minutes, in a new folder.",
    "test samples": "Use data with more test samples, or harder ones.",
}


def _claim(claim: Mapping[str, Any]) -> str:
    lines = [f"{claim['verdict'].capitalize()}{claim['why'] and ': '}{claim['why']}."]
    if claim["effect"] is not None:
        theirs = "" if claim["paper_effect"] is None else f" The paper has {signed(claim['paper_effect'])}."
        baseline = f"The baseline ({claim['worse']}) scores {pages.rounded(claim['baseline'])}."
        lines.append(f"The effect on {claim['score']} is {with_interval(claim)}.{theirs} {baseline}")
    return pages.box(claim["claim"], lines, _VERDICTS[claim["verdict"]])


def claim_sections(claims: Claims, record: Record, cautions: Sequence[str]) -> Iterator[str]:
    """Whether the paper's claims hold, which do not, and what to do next."""
    counts = Counter(claim["verdict"] for claim in claims)
    tally = ", ".join(f"{counts[name]} {name}" for name in reversed(_VERDICTS))
    headline = f"Of {pages.counted(len(claims), 'claim')}: {tally}." if claims else "These tables test no claim."
    simulated = any(entry.data == SIMULATED for entry in record.tables.values())
    lines = [
        *["Some or all of the data is simulated, and says nothing of a real mine."] * simulated,
        *cautions,
        "The paper's data is private, so a verdict is about the data used here.",
    ]
    yield from (pages.heading("Do the paper's claims hold?"), pages.box(headline, lines))
    if claims:
        yield pages.paragraph("An effect above zero is as the paper claims. Its 95% interval follows in brackets.")
    yield from (_claim(claim) for name in _VERDICTS for claim in claims if claim["verdict"] == name)
    advice = [text for cause, text in _REMEDIES.items() if any(cause in claim["why"] for claim in claims)]
    advice += ["Run it on real data with --data DIR, into a new folder."] * simulated
    advice += ["Run the paper's own sizes with --scale paper, on a GPU."] * (record.settings["scale"] == "cpu")
    advice.append("Each seed's scores are in results.csv, beside this page.")
    yield from (pages.heading("What next?"), pages.steps((text, "") for text in advice))


def column_notes(rows: Sequence[Mapping[str, Any]], specs: Sequence[TaskSpec]) -> str:
    """A sentence for each column. A table may hold another task's scores, but its own `specs` have the first word."""
    columns = dict.fromkeys(name for row in rows for name in row)
    glossaries = [spec.glossary() for spec in (*specs, *map(task_spec, TASKS))]
    notes = {name: next(filter(None, (each.meaning(name).sentence for each in glossaries)), "") for name in columns}
    if any(name.endswith("_sd") for name in columns):
        notes["..._sd"] = "The standard deviation over the seeds."
    if any(name.startswith("paper_") for name in columns):
        notes["paper_..."] = "The paper's own figure."
    return pages.table({name: text for name, text in notes.items() if text})
