"""What `detect`'s scores mean."""

from minekeras.contracts.glossary import CHECK_LABELS, LABEL_MORE, Advice, Glossary, Meaning

GLOSSARY = Glossary(
    {
        "map50": Meaning("mAP50", "How well it finds objects without false boxes. A box must overlap by half.", 1),
        "map50_95": Meaning("mAP50-95", "The same, averaged over overlaps from 50% to 95%. It rewards tight boxes.", 1),
        "precision": Meaning("Precision", "The share of its boxes that are right.", 1),
        "recall": Meaning("Recall", "The share of true objects that it finds.", 1),
        "ap50": Meaning("AP50", "How well the class is found without false boxes.", 1),
    },
    baseline="answers with the true boxes of another image",
    practice=(
        "At its threshold of {threshold:.2f}, it finds {recall:.1%} of the objects, and {precision:.1%} of its boxes "
        "are right.",
    ),
    by_class="ap50",
    panels=("Truth", "Prediction"),
    advice=(
        Advice("If a miss costs more than a false box, predict with a lower --threshold; if less, with a higher one."),
        CHECK_LABELS,
        LABEL_MORE,
    ),
)
