import sys

from crm._tool.cli import main

sys.exit(main())
