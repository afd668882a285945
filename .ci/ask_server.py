"""Start `minekeras serve` from this Python's install, and have it serve its page and segment one image."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

command = [sys.executable, "-m", "minekeras", "serve", "segment", "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        url = next(match[0] for line in server.stderr if (match := re.search(r"http://\S+", line)))
        assert b"<script>" in urlopen(url, timeout=60).read()
        row = json.load(urlopen(f"{url}v1/models/segment:upload", Path(sys.argv[1]).read_bytes(), timeout=60))
        assert not row["trusted"]  # The starter knows laboratory lumps, and this is a simulated face.
        assert abs(sum(row["guess"]["fractions"].values()) - 1) < 1e-6
    finally:
        server.kill()
