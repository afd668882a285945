"""What `segment`'s scores mean."""

from minekeras.contracts.glossary import CHECK_LABELS, LABEL_MORE, Glossary, Meaning

GLOSSARY = Glossary(
    {
        "miou": Meaning("mIoU", "How well predicted and true areas overlap, averaged over the classes.", 1),
        "mpa": Meaning("Mean pixel accuracy", "The share of each class's pixels that is found, averaged over them.", 1),
        "interface_distance_px": Meaning("Interface error (px)", "How far the line lies from the true one.", 0),
        "class_iou": Meaning("IoU", "The area that prediction and truth share, over the area of either.", 1),
    },
    baseline="gives every pixel the commonest class",
    practice=(
        "It finds {mpa:.1%} of a class's pixels, on average over the classes.",
        "Its line between {interface_classes[0]} and {interface_classes[1]} is off by {interface_distance_px:.1f} "
        "pixels on average. Images in which it misses that line: {interface_images[missed]}; in which it draws a "
        "false one: {interface_images[false]}.",
    ),
    by_class="class_iou",
    panels=("Image", "Truth", "Prediction"),
    advice=(CHECK_LABELS, LABEL_MORE),
)
