"""`python -m rigflow.tools.cli`, which a debugger can launch."""

import sys

from rigflow.tools.cli.main import main

sys.exit(main())
