"""Data and models that are small enough for tests."""

from minekeras.tasks import task_spec

# Options of `simulate` for data that is quick to train on.
SMALL = {
    "segment": {},
    "enhance": {},
    "laser": {"size": 192},
    "texture": {},
    "cutting": {},
    "detect": {"side": 96},
    "generate": {"side": 64},
}
# Arguments of `train` for the shortest run in which any model learns.
BRIEF = {
    "segment": {
        "epochs": 16,
        "dark": False,
        "size": 96,
        "crop": 64,
        "batch_size": 4,
        "learning_rate": 0.01,
        "precision": "float32",
    },
    "enhance": {"epochs": 30, "crop": 32, "batch_size": 4, "learning_rate": 0.01, "precision": "float32"},
    "laser": {"epochs": 8, "crop": 64, "batch_size": 4, "learning_rate": 0.01, "precision": "float32"},
    "texture": {
        "epochs": 30,
        "size": 48,
        "batch_size": 4,
        "learning_rate": 0.002,
        "precision": "float32",
        "noise": False,
    },
    "cutting": {"epochs": 20, "batch_size": 16, "learning_rate": 0.005},
    "detect": {"epochs": 16, "batch_size": 4, "learning_rate": 0.01, "augment": "none", "precision": "float32"},
    "generate": {"epochs": 20, "batch_size": 4, "learning_rate": 0.003, "precision": "float32", "inception": "none"},
}
_SWITCHES = {
    "swin-unet": {"width": 4, "window_size": 2},
    "retinexnet": {"width": 8},
    ("generate", "lite"): {"width": 8, "crop": 32},
    ("texture", "dinov2"): {"width": 32},  # Its features stay random, and four channels carry too few.
}


def switches(task, name="lite"):
    """What makes a model narrow."""
    offered = {option.name for option in task_spec(task).model(name).switches}
    if found := _SWITCHES.get((task, name)) or _SWITCHES.get(name):
        return found
    if "points" in offered:
        return {"points": 4}
    width = {"width": 8 if name == "lite" or task == "cutting" else 4} if "width" in offered else {}
    return width | ({"size": 32} if task == "generate" else {})


def tiny(task, name="lite"):
    """The arguments of `train` for a brief run of a narrow model."""
    rate = {"learning_rate": 0.001} if name == "enlightengan" else {}  # No GAN stands the rate of the other enhancers.
    return BRIEF[task] | rate | switches(task, name)
