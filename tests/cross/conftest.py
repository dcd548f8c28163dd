"""Only the targets of cross.mk, which build what these tests need, collect them."""

import os

collect_ignore_glob = [] if "AMBI_CROSS_TOOLS" in os.environ else ["test_*.py"]
