"""What `generate`'s scores mean."""

from minekeras.contracts.glossary import Advice, Glossary, Meaning

GLOSSARY = Glossary(
    {
        "texture_distance": Meaning(
            "Texture distance", "How far its colours and edges are from those of real images. Lower is better."
        ),
        "fid": Meaning("FID", "How unlike real images a pretrained network finds them. Lower is better."),
        "kid": Meaning("KID", "As FID, but it does not depend on the number of images. Lower is better."),
    },
    baseline="shuffles the pixels of real images",
    practice=("A low distance does not show that the images help a detector. Only training one does.",),
    panels=("A real image", "An unrelated generated one"),
    advice=(
        Advice("Make some images:", "minekeras predict MODEL --count 200 --out made"),
        Advice("Train a detector with them:", "minekeras-train detect DATA --extra made --out with"),
        Advice("Train one without them, and see whether they helped:", "minekeras compare without with DATA"),
    ),
)
