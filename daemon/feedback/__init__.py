"""What agents and test harnesses report: votes, proposals and outcomes."""
