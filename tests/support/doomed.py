"""`shiproom`, sent SIGKILL just after one call returns.

python -m tests.support.doomed MODULE:NAME WORDS [shiproom's arguments]

NAME may be a method. The call is the first whose arguments' repr holds WORDS.
"""

import os
import pkgutil
import signal
import sys

from shiproom.cli.main import main


def doom(target, words):
    module, name = target.split(":")
    owner, _, name = name.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{owner}")
    original = getattr(owner, name)

    def fatal(*arguments, **named):
        result = original(*arguments, **named)
        if words in repr(arguments):
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(owner, name, fatal)


if __name__ == "__main__":
    doom(sys.argv.pop(1), sys.argv.pop(1))
    main()
