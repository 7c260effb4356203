"""The process that teach.py starts: an operation's arguments on stdin, one line on stdout."""

import json
import sys

from ...client.wire import RefusedError
from ...playbook.errors import UserError
from ..output import plain
from ..perform import perform_as_agent

if __name__ == "__main__":
    try:
        said = perform_as_agent(sys.argv[1], json.load(sys.stdin.buffer), timeout=600)
    except (UserError, RefusedError, OSError) as error:
        said = f"Nothing was changed. {error}"
    sys.stdout.buffer.write(" ".join(plain(said).split()).encode())
