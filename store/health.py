"""How each job's last run went."""

from msgspec import Struct

from .database import Store


class Health(Struct, frozen=True):
    """How a job has been doing."""

    succeeded: float | None = None
    problem: str = ""
    """Why its last run failed or waits. Empty after a success."""


def of_jobs(store: Store) -> dict[str, Health]:
    """The health of each job that has ever run."""
    rows = store.rows("SELECT job, succeeded, problem FROM job_health ORDER BY job")
    return {job: Health(*rest) for job, *rest in rows}


def put(store: Store, jobs: dict[str, Health]) -> None:
    """Record how some jobs are doing."""
    rows = [(job, each.succeeded, each.problem) for job, each in jobs.items()]
    store.append("job_health", rows, "job succeeded problem", upsert=True)
