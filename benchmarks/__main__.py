"""Run every benchmark, or those named: `python -m benchmarks study`.

`accuracy`, `rows`, `hard` and `sets` are not about speed, and run only when named.
"""

import importlib
import os
import platform
import sys

from benchmarks.timing import absent

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in sys.argv[1:] or ["study", "fit", "large", "shapes", "families", "interfaces"]:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{module.__doc__.splitlines()[0]}")
    module.run()
print(f"\nPeers that were absent: {', '.join(sorted(absent)) or 'none'}")
