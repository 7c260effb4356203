"""`share`: a team's playbook, kept in the repository and read from the caller's checkout."""
