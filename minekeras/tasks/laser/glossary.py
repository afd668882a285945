"""What `laser`'s scores mean."""

from minekeras.contracts.glossary import Advice, Glossary, Meaning

GLOSSARY = Glossary(
    {
        "iou": Meaning("IoU", "How well predicted and true beams overlap. Beams are thin, so a pixel costs much.", 1),
        "beams_found": Meaning("Beams found", "The share of true beams that have a line within 5 pixels.", 1),
        "false_lines_per_frame": Meaning("False lines", "Lines where there is no beam, for each frame.", 0),
        "line_error_px": Meaning("Line error (px)", "How far a found line lies from the beam's true centre.", 0),
        "precision": Meaning("Precision", "The share of pixels called beam that are beam.", 1),
        "recall": Meaning("Recall", "The share of the beams' pixels that is found.", 1),
        "accuracy": Meaning("Accuracy", "The share of all pixels that are right. The background inflates it.", 1),
        "miou": Meaning("mIoU", "IoU, averaged over beam and background.", 1),
        "mean_precision": Meaning("Mean precision", "Precision, averaged over beam and background.", 1),
        "mean_recall": Meaning("Mean recall", "Recall, averaged over beam and background.", 1),
        "slope_deviation": Meaning("Slope error", "How far a found line's slope is from the true one.", 0),
        "intercept_deviation_px": Meaning("Intercept error (px)", "The same for where it meets the left edge.", 0),
    },
    baseline="marks whatever is thin, bright and colourful, and fits no lines",
    practice=(
        "It finds {beams_found:.1%} of the {beams} beams, and draws {false_lines_per_frame:.2f} false lines a frame.",
        "A line that it finds is off by {line_error_px:.2f} pixels on average.",
        "It marks {recall:.1%} of the beams' pixels, and {precision:.1%} of what it marks is beam.",
    ),
    panels=("Fitted lines", "True mask", "Predicted mask"),
    advice=(Advice("Add frames like those that it fails on, and some with pipes, straps and lamps but no beam."),),
)
