"""One process of test_machines.py: one step of each job, after which it saves all of the step's variables.

Usage: python member.py JOBS.json OUT CPUS
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

import minekeras
from minekeras.training import fit
from minekeras.training.loop import Loop
from minekeras.training.schedule import Schedule

jobs, out, cpus = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]), int(sys.argv[3])
if cpus > 1:
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * cpus)
real_train = Loop.train


def train(loop, strategy):
    status = real_train(loop, strategy)
    copies = [strategy.experimental_local_results(variable.value) for variable in loop.variables]
    for index in range(cpus if loop.optimizers else 1):
        named = {
            f"{n} {v.path}": copy[index].numpy() for n, (v, copy) in enumerate(zip(loop.variables, copies, strict=True))
        }
        np.savez(out / f"{loop.job}.{index}.npz", **named)
    loop.state.best_weights = []  # Which skips the export.
    return status


Loop.train, Schedule.progress = train, lambda self, step, *seconds: float(step)
fit.tally_all = lambda scorer, samples, result_of, real=fit.tally_all: real(scorer, samples[:1], result_of)
out.mkdir()
for name, (task, data, options) in jobs.items():
    Loop.job = name
    minekeras.train(task, data, out / name, open_port=True, **options)
