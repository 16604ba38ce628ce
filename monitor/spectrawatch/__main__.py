import sys

from spectrawatch.cli import main

sys.exit(main())
