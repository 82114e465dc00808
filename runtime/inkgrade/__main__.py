from inkgrade.cli import main

raise SystemExit(main())
