"""`python -m benchmarks.speed.peers JOB TASK STORE [OUT INPUT]`. Only the job that is asked for is loaded."""

import sys
from pathlib import Path

from benchmarks.speed.peers.tasks import Peer

job, task, store, *arguments = sys.argv[1:]
peer = next(kind for kind in Peer.__subclasses__() if kind.__name__.lower() == task)(Path(store))
if job == "cold":
    peer.predict_files([Path(arguments[1])], Path(arguments[0]))
elif job == "http":
    from benchmarks.speed.peers.server import serve

    serve(peer)
else:
    from benchmarks.speed.peers.jobs import run

    run(job, peer)
