"""Records every LiteLLM call. It needs no key, because the reply is mocked.

Run:  python examples/litellm_callback.py && sleeptime learn
"""

import litellm

from sleeptime.client import Client

litellm.callbacks.append(Client("example-shop").litellm())

reply = litellm.completion(
    "openai/gpt-mini-latest",
    [{"role": "user", "content": "Which orders are late?"}],
    metadata={"session_id": "late-orders"},  # optional
    mock_response="Orders 17 and 23.",
)
print(reply.choices[0].message.content)
