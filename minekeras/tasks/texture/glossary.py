"""What `texture`'s scores mean."""

from minekeras.contracts.glossary import CHECK_LABELS, COMMONEST_CLASS, LABEL_SCORES, Advice, Glossary, Meaning

GLOSSARY = Glossary(
    {
        **LABEL_SCORES,
        "calibration_error": Meaning("Calibration error", "The gap between how sure it is and how often right.", 0),
    },
    baseline=COMMONEST_CLASS,
    practice=("It gives {accuracy:.1%} of the images the right class.",),
    by_class="class_recall",
    right_or_wrong=True,
    advice=(CHECK_LABELS, Advice("Add patches of new photographs, rather than more of the same ones.")),
)
