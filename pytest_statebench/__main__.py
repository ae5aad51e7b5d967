from pytest_statebench.cli import main

raise SystemExit(main())
