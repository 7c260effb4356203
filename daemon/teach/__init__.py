"""Teaching in the chat: "remember: ..." and "forget: ID"."""
