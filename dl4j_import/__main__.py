import sys

from dl4j_import.cli import main

sys.exit(main())
