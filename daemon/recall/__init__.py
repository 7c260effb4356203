"""Which bullets an agent gets, through `recall` or the hook."""
