import sys

from fleetseq.cli import main

sys.exit(main())
