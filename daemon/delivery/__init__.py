"""From the published playbook to an agent."""
