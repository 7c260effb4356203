"""`eval`: the playbook as it would have been at each moment of the past."""
