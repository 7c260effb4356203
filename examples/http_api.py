"""Records a run and recalls lessons over plain HTTP, as any language can.

export SLEEPTIME_URL=http://127.0.0.1:4318
export SLEEPTIME_TOKEN=$(sleeptime token create example --scope write)
SLEEPTIME_LISTEN=4318 sleeptime run &
python examples/http_api.py
"""

import json
import os
from urllib.request import Request, urlopen


def post(operation, **arguments):
    request = Request(
        f"{os.environ['SLEEPTIME_URL']}/v1/{operation}",
        json.dumps(arguments).encode(),
        {"Authorization": f"Bearer {os.environ['SLEEPTIME_TOKEN']}"},
    )
    with urlopen(request, timeout=10) as response:
        return json.load(response)


messages = [
    {"role": "user", "content": "Refund order 17"},
    {"role": "assistant", "content": "Order 17 is refunded."},
]
run = {"session_id": "refund-17", "project": "example-shop", "messages": messages, "outcome": True}
print(post("record", runs=[run]))
print(post("recall", project="example-shop")["text"] or "No lessons yet.")
