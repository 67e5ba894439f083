"""``python -m daydream`` is the ``daydream`` command."""

from daydream.cli.main import main

raise SystemExit(main())
