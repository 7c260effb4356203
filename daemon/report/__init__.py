"""`report` and `review`: what keeps going wrong, what helped, and what waits."""
