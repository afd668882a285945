"""`python -m minekeras` is the `minekeras` command."""

import sys

from minekeras.cli.main import main

sys.exit(main())
