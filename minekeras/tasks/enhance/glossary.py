"""What `enhance`'s scores mean."""

from minekeras.contracts.glossary import Advice, Glossary, Meaning

GLOSSARY = Glossary(
    {
        "psnr": Meaning("PSNR (dB)", "How close pixels are to the reference. Each 6 dB more halves the error."),
        "ssim": Meaning("SSIM", "How well edges and texture match the reference.", 1),
    },
    baseline="only turns each frame up to the references' mean brightness",
    practice=("Its edges and texture match the references with an SSIM of {ssim:.2f}, where 1 is a perfect match.",),
    cautions={"simulated_pairs": "Frames that were darkened by simulation: {simulated_pairs}. Real ones may differ."},
    panels=("Before", "After", "Reference"),
    advice=(Advice("Look at it on dark frames of your own camera:", "minekeras predict MODEL FRAMES --out enhanced"),),
)
