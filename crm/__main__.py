"""Start the command. This module imports nothing slow, so that it is soon in charge of Ctrl-C."""

import signal
import sys


def main() -> int:
    # The imports take a second. There is nothing to clean up yet, so Ctrl-C may simply end the
    # process, where Python's own handler would print a traceback.
    usual_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from crm._tool import cli

    signal.signal(signal.SIGINT, usual_handler)
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
