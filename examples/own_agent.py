"""An agent loop that recalls lessons, records its runs and reports how they ended.

With `sleeptime run` going:  python examples/own_agent.py && sleeptime learn && sleeptime list
"""

import json
from uuid import uuid4

from sleeptime.client import Client

memory = Client("example-shop")


def shell(messages, command, output):
    """Stands in for a model that calls a tool, and for the tool."""
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    call = {"id": f"call_{uuid4().hex}", "type": "function", "function": function}
    messages.append({"role": "assistant", "tool_calls": [call]})
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})


for task in ("Migrate the orders table", "Migrate the users table"):
    session, lessons = str(uuid4()), memory.recall()
    print(f"{task}: {lessons or 'no lessons yet'}")
    messages = [
        {"role": "system", "content": f"You maintain a web shop.\n{lessons}"},
        {"role": "user", "content": task},
    ]
    if "python3" not in lessons.text:
        shell(messages, "python manage.py migrate", "Exit code 127\npython: command not found")
    shell(messages, "python3 manage.py migrate", "No migrations to apply.")
    memory.record(session, messages)
    memory.outcome(session, True)
