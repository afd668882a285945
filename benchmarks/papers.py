"""Run a paper's reproduction on each of its data sets, and put the results on its page in `docs/papers/`.

Usage: python benchmarks/papers.py PAPER DATA OUT [--only SET] [--table 5,7] [--seeds N]
       python benchmarks/papers.py

DATA holds the public sets under their cards' names. The same command goes on where it stopped. Without arguments, the
pages are only written again from the results in `docs/papers/results/`.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path
from typing import Any

import minekeras
from minekeras.io.images import write_image
from minekeras.io.writing import write_csv, write_text
from minekeras.reports.forest import forest, signed, with_interval
from minekeras.workflows.reproduce.jobs import paper_jobs
from minekeras.workflows.reproduce.verdicts import declared

PAGES = Path(__file__).parents[1] / "docs" / "papers"
GUIDE = PAGES.parent / "reproduce.md"
START, END = "<!-- Written by benchmarks/papers.py from here on. -->\n", "<!-- Up to here. -->\n"
NUMBERS = ("paper_effect", "effect", "low", "high", "baseline")
# By paper and by name: the arguments of `reproduce`, in which `data` names folders of DATA. The first set is the main.
SETS: dict[str, dict[str, dict[str, Any]]] = {
    "enhance-and-segment": {
        "lol": {"data": {"enhance": "lol"}, "table": "2,3"},
        "simulated": {"table": "4,fig12,dark"},
        "coal-gangue": {"data": {"segment": "coal-gangue"}, "table": "4,fig12,dark"},
    },
    "laser-rceau-net": {"cracks": {"data": {"laser": "cracks"}, "table": "1,2,3", "red": False}, "simulated": {}},
    "texture-clbp": {
        "coal-patches": {"data": {"texture": "coal-patches"}},
        "neu-det": {"data": {"texture": "neu-det"}},
    },
    "cutting-aci-gnn": {
        "borealtc": {"data": {"cutting": "borealtc"}},
        "saw-chatter": {"data": {"cutting": "saw-chatter"}, "table": "5,7", "window": 3.2, "resample": 10},
        "simulated": {"table": "8"},
    },
    "speckle-dcgan": {"simulated": {}, "neu-det": {"data": {"generate": "neu-det"}}},
}


def read_rows(path: Path) -> list[dict[str, Any]]:
    """A CSV file's rows."""
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def read_claims(path: Path) -> list[dict[str, Any]]:
    """The rows of a `claims.csv`, with their numbers."""
    return [row | {name: float(row[name]) if row[name] else None for name in NUMBERS} for row in read_rows(path)]


def keep(out: Path, kept: Path) -> None:
    """Copy a reproduction's claims and tables, without the paths of this computer."""
    kept.mkdir(parents=True, exist_ok=True)
    for path in [out / "claims.csv", *out.glob("table-*.csv")]:
        rows = read_rows(path)
        write_csv(
            kept / path.name,
            [row | {"data": row["data"] if path.stem == "claims" else Path(row["data"]).name} for row in rows],
        )


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def _results(paper: str, name: str, claims: list[dict[str, Any]]) -> list[str]:
    folder, counts = f"results/{paper}/{name}", Counter(claim["verdict"] for claim in claims)
    rows = [
        [
            *(claim[column] for column in ("table", "claim", "score")),
            signed(claim["paper_effect"]),
            with_interval(claim),
            claim["seeds"],
            f"undecided: {claim['why']}" if claim["why"] else f"**{claim['verdict']}**",
        ]
        for claim in claims
    ]
    tables = sorted(path.name for path in (PAGES / folder).glob("table-*.csv"))
    return [
        f"### On {name}, at `{claims[0]['scale']}` scale",
        f"Supported: {counts['supported']}. Contradicted: {counts['contradicted']}. Undecided: {counts['undecided']}.",
        _table(["table", "claim", "score", "the paper's effect", "ours (95% interval)", "seeds", "verdict"], rows),
        "The scores of each row: " + ", ".join(f"[{file}]({folder}/{file})" for file in tables) + ".",
    ]


def committed(paper: str) -> dict[str, list[dict[str, Any]]]:
    """The claims of each of a paper's sets that has results."""
    paths = {name: PAGES / "results" / paper / name / "claims.csv" for name in SETS[paper]}
    return {name: read_claims(path) for name, path in paths.items() if path.exists()}


def not_run(paper: str) -> list[dict[str, Any]]:
    """The claims that have a result on no set."""
    judged = {claim["claim"] for claims in committed(paper).values() for claim in claims}
    empty = {"effect": None, "low": None, "high": None, "verdict": "undecided", "seeds": 0}
    claims = (declared(job.name, claim) for job in paper_jobs(paper, "cpu") for claim in job.experiment.claims)
    return [claim | empty for claim in claims if claim["claim"] not in judged]


def section(paper: str) -> str:
    """What a paper's page says of its claims: the committed results, and what has not been run."""
    results = committed(paper)
    parts = [f"![Each claim's effect and interval, beside the paper's effect](results/{paper}/claims.png)"]
    parts += [part for name, claims in results.items() for part in _results(paper, name, claims)]
    rows = [[each["table"], each["claim"], each["score"], signed(each["paper_effect"])] for each in not_run(paper)]
    if (missing := [name for name in SETS[paper] if name not in results]) or rows:
        parts.append("### Not run")
        parts += [f"There are no results on these data: {', '.join(missing)}."] if missing else []
        if rows:
            parts.append("These claims have not been run on any data, so they are undecided.")
            parts.append(_table(["table", "claim", "score", "the paper's effect"], rows))
        parts.append(
            f"`python benchmarks/papers.py {paper} data/ out/` runs what is missing, and rewrites this section."
        )
    return "\n\n".join(["", *parts, ""]).removeprefix("\n")


def tally(paper: str) -> list[int]:
    """How many claims are supported, contradicted, undecided and not run. Each counts on the first set that has it."""
    first = {claim["claim"]: claim["verdict"] for claims in reversed(committed(paper).values()) for claim in claims}
    counts = Counter(first.values())
    return [counts["supported"], counts["contradicted"], counts["undecided"], len(not_run(paper))]


def overview() -> str:
    """The table of every paper's `tally`."""
    counts = {f"[`{paper}`](papers/{paper}.md)": tally(paper) for paper in SETS}
    counts["all"] = [*map(sum, zip(*counts.values(), strict=True))]
    rows = [[name, *map(str, [sum(each), *each])] for name, each in counts.items()]
    return f"\n{_table(['paper', 'claims', 'supported', 'contradicted', 'undecided', 'not run'], rows)}\n\n"


def _with(path: Path, written: str) -> str:
    before, rest = path.read_text(encoding="utf-8").split(START)
    return before + START + written + END + rest.split(END)[1]


def page(paper: str) -> str:
    """A paper's page, with its section of claims up to date."""
    return _with(PAGES / f"{paper}.md", section(paper))


def guide() -> str:
    """`docs/reproduce.md`, with its overview up to date."""
    return _with(GUIDE, overview())


def run(paper: str, data: Path, out: Path, only: str | None, **options: Any) -> None:
    """Reproduce a paper on each of its sets, or on one, and keep the results."""
    for name, arguments in SETS[paper].items():
        if only in (None, name):
            folders = {task: data / folder for task, folder in arguments.get("data", {}).items()}
            given = arguments | {"data": folders} | {key: value for key, value in options.items() if value}
            keep(minekeras.reproduce(paper, out / paper / name, **given).path, PAGES / "results" / paper / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paper", nargs="?", choices=SETS)
    parser.add_argument("data", nargs="?", type=Path, default=Path("data"))
    parser.add_argument("out", nargs="?", type=Path, default=Path("out"))
    parser.add_argument("--only", choices=sorted({name for sets in SETS.values() for name in sets}))
    parser.add_argument("--table")
    parser.add_argument("--seeds", type=int)
    if (given := parser.parse_args()).paper:
        run(**vars(given))
    write_text(GUIDE, guide())
    for each in SETS:
        write_text(PAGES / f"{each}.md", page(each))
        every = [claim for claims in committed(each).values() for claim in claims] + not_run(each)
        write_image(PAGES / "results" / each / "claims.png", forest(every))
