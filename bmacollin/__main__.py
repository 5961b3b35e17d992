"""``python -m bmacollin``."""

from bmacollin.cli import main

raise SystemExit(main())
