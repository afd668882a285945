"""What `cutting`'s scores mean."""

from minekeras.contracts.glossary import COMMONEST_CLASS, LABEL_SCORES, Advice, Glossary, Meaning

GLOSSARY = Glossary(
    {
        **LABEL_SCORES,
        "mean_correlation": Meaning("Mean correlation", "How alike the network's channels are."),
    },
    baseline=COMMONEST_CLASS,
    practice=("It gives {accuracy:.1%} of the {windows:,} windows the right state.",),
    cautions={"unknown_windows": "Windows that could not be run, which count as wrong: {unknown_windows:,}."},
    by_class="class_recall",
    advice=(
        Advice(
            "If its mistakes are brief flickers, predict with --smooth SECONDS. A change of state then shows later."
        ),
        Advice("Add recordings of other days and machines, rather than longer ones."),
    ),
)
