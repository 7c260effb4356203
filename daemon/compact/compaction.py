"""Runs compaction on the store: compares what changed, then applies the plan as one change."""

from collections.abc import Collection, Generator, Iterable
from contextlib import contextmanager, suppress
from hashlib import blake2b

from msgspec import Struct

from ...jobs.compact.plan import LIVE, Plan
from ...jobs.curate.curator import curate
from ...playbook.bullet import Author, Bullet, Status
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.pair import Pair, Relation
from ...playbook.render import line, tokens
from ...store import (
    bullets,
    compared,
    evidence,
    journal,
    managed_files,
    pairs,
    sessions,
    track_records,
)
from ...store.database import Store
from ..publish.publishing import publish
from ..runtime import Runtime
from .compare import compare

JOB = "refine"
ACTORS = (JOB, "compact")
"""The journal's names for compaction that came due, and for compaction that the user asked for."""


class Step(Struct, frozen=True):
    """One line of a plan."""

    action: str
    id: str
    content: str
    reason: str
    others: dict[str, str]
    """The texts of the bullet that it merges into, or of those that it conflicts with."""
    key: str
    """The same for the same step on the same texts. `compact` takes these as `shown`."""


class ProjectResult(Struct, frozen=True):
    """What compaction did to a project, or would do."""

    project: str | None
    bullets_before: int
    bullets_after: int
    tokens_before: int
    tokens_after: int
    steps: list[Step]
    conflicts: int
    """Bullets that are left contradicting another."""
    doubtful: int
    """Pairs that wait for a person's verdict."""
    stopped: str
    """Why nothing was applied."""
    waiting: str
    """What could not be compared, and why."""


def compact(
    runtime: Runtime,
    projects: Iterable[str | None] | None = None,
    *,
    asked: bool = False,
    dry_run: bool = False,
    force: bool = False,
    shown: Collection[str] | None = None,
) -> list[ProjectResult]:
    """Compact some projects, or all. Unless `asked`, what the user undid is not done again.

    With `shown`, a project is left alone if its plan has a step with any other key.
    """
    if projects is None:
        projects = [project for project, _, _ in track_records.fingerprints(runtime.store)]
    if dry_run:
        with runtime.store.working():
            return [_compact(runtime, p, set(), asked, dry_run, force, shown) for p in projects]
    done: list[ProjectResult] = []
    with suppress(_Unfinished), runtime.job(JOB):
        spared = set[str]() if asked else track_records.restored(runtime.store, ACTORS)
        done += [_compact(runtime, p, spared, asked, dry_run, force, shown) for p in projects]
        if problems := [text for each in done for text in (each.stopped, each.waiting) if text]:
            raise _Unfinished(" ".join(problems))
    return done


class _Unfinished(UserError):
    """For `status` to show. Running again at once would not help."""


def when_due(runtime: Runtime) -> None:
    """Compact each project that is past its budget, or any if so set, once after it changes."""
    settings, store = runtime.settings, runtime.store
    if settings.refine == "manual":
        return
    budget = settings.refine_tokens if settings.refine == "lazy" else -1
    seen = compared.compacted(store)
    due = [
        project
        for project, fingerprint, size in track_records.fingerprints(store)
        if fingerprint not in seen
        and size > budget  # a token takes at least a byte, and bytes are cheaper to count
        and _tokens(bullets.of_project(store, project, [Status.ACTIVE])) > budget
    ]
    if due:
        compact(runtime, due)


@contextmanager
def compact_if_changed(runtime: Runtime) -> Generator[None]:
    """With `refine = "always"`, compact after a command's deltas, as the daemon would have."""
    before = runtime.settings.refine == "always" and track_records.fingerprints(runtime.store)
    yield
    if runtime.settings.refine == "always" and track_records.fingerprints(runtime.store) != before:
        when_due(runtime)


def nightly(runtime: Runtime) -> None:
    """Compact every project."""
    if runtime.settings.refine != "manual":
        compact(runtime)


def decide(runtime: Runtime, one: Bullet, other: Bullet, relation: Relation) -> None:
    """Act on the user's verdict on two bullets, and keep it from being questioned."""
    store, project = runtime.store, one.project or other.project
    first, second = sorted((one.id, other.id))
    with store.transaction():
        plan = _blank_plan(store, project, set())
        live = {id for id, bullet in plan.bullets.items() if bullet.status in LIVE}
        if len({first, second} & live) < 2:
            raise UserError("Name two active or candidate bullets that one project's agents get.")
        for judged in (one, other):
            if plan.before[judged.id].updated != judged.updated:
                raise journal.Outdated(judged.id)
        known = {(p.first, p.second): p.cosine for p in pairs.of_project(store, project)}
        cosine = known.get((first, second), 0.0)
        verdict = Pair(first, second, relation, cosine, Author.USER, applied=True)
        plan.merge([verdict])
        if relation is Relation.SAME and not plan.deltas():
            raise UserError(
                f"{first} and {second} cannot merge: one is global or repeats outside text, or the "
                "one to go is pinned or yours. `sleeptime retire` the one that you do not need."
            )
        _recurate(store, plan)
        plan.follow_verdicts([verdict])
        pairs.put(store, [verdict], plan.before)
        journal.apply(store, plan.deltas(), "compact")
    publish(runtime)


def _compact(
    runtime: Runtime,
    project: str | None,
    spared: set[str],
    asked: bool,
    dry_run: bool,
    force: bool,
    shown: Collection[str] | None,
) -> ProjectResult:
    store = runtime.store
    first = _draft(store, project, spared)
    found = compare(runtime, first, asked=asked)
    # The models took a while. Plan on the bullets as they are now, so that the user's edits and
    # `forget` win, and use only what was found about texts that still stand.
    with store.transaction():
        plan = _draft(store, project, spared)
        texts = {id: (bullet.project, bullet.content) for id, bullet in first.before.items()}
        same = {id for id, b in plan.before.items() if texts.get(id) == (b.project, b.content)}
        standing = set(pairs.of_project(store, project) if found.findings else ())
        findings = [f for f in found.findings if f in standing and {f.first, f.second} <= same]
        plan.merge(findings)
        _recurate(store, plan)
        plan.retire(track_records.activity(store, project), _stale_sessions(runtime, project))
        plan.follow_verdicts(findings, found.reworded)
        deltas = plan.deltas()
        steps = [_step(plan, delta) for delta in deltas]
        if shown is not None and any(step.key not in shown for step in steps):
            stop = "A playbook changed after its plan was shown, and was left alone. Plan again."
        else:
            stop = _too_drastic(plan) if plan.drastic() and not force else ""
        if not (dry_run or stop):
            journal.apply(store, deltas, "compact" if asked else JOB)
            pairs.mark_applied(store, findings)
            compared.mark(store, [id for id in found.new if id in same])
        if not dry_run and same == plan.before.keys():
            _mark_compacted(store, project)
    publish(runtime)
    own = {bullet.id for bullet in plan.live()}
    doubtful = sum(not own.isdisjoint(ids) for ids in pairs.doubtful(store))
    return _summary(plan, steps, stop, doubtful, found.waiting)


def _draft(store: Store, project: str | None, spared: set[str]) -> Plan:
    """A plan that starts by merging copies, which need no comparing."""
    plan = _blank_plan(store, project, spared)
    plan.merge_copies()
    return plan


def _blank_plan(store: Store, project: str | None, spared: set[str]) -> Plan:
    """A project's bullets, and the others that its agents get."""
    with store.lock:
        if project is None:
            others = [bullet for bullet in bullets.bullets(store, LIVE) if bullet.project]
        else:
            others = bullets.of_project(store, None, LIVE)
        own = bullets.of_project(store, project)
        return Plan(project, own + others, track_records.records(store, project), spared)


def _stale_sessions(runtime: Runtime, project: str | None) -> int:
    """0 (never stale) if a managed file delivers the playbook, since logs cannot show its use."""
    filed = {runtime.project(each) for each in managed_files.files(runtime.store).values()}
    return 0 if filed and project in (None, *filed) else runtime.settings.stale_sessions


def _recurate(store: Store, plan: Plan) -> None:
    """Merged candidates may now have two sessions behind them, and share their triggers."""
    if family := plan.families():
        rows = evidence.evidence(store, {bullet.lesson for bullet in family})
        known = sessions.sessions(store, {row.session for row in rows})
        built = {bullet.lesson: bullet for bullet in family if bullet.author is Author.BUILTIN}
        plan.take(curate((), family, rows, known, built))


def _mark_compacted(store: Store, project: str | None) -> None:
    """Keep a playbook that cannot shrink from being compacted over and over."""
    seen = compared.compacted(store)
    now = [
        mark
        for name, mark, _ in track_records.fingerprints(store)
        if name == project or mark in seen
    ]
    compared.set_compacted(store, now)


def _tokens(active: list[Bullet]) -> int:
    return sum(tokens(line(bullet)) for bullet in active)


def _step(plan: Plan, delta: Delta) -> Step:
    bullet = plan.bullets[delta.item.id]
    ids = [bullet.merged_into] if delta.action == "merge" else bullet.conflicts
    others = {id: plan.bullets[id].content for id in ids if id in plan.bullets}
    key = blake2b(repr((delta.action, bullet.id, bullet.content, others)).encode(), digest_size=8)
    return Step(delta.action, bullet.id, bullet.content, delta.reason, others, key.hexdigest())


def _active(plan: Plan) -> tuple[list[Bullet], list[Bullet]]:
    """The project's active bullets before the plan, and after."""
    own = [bullet for bullet in plan.before.values() if bullet.project == plan.project]
    before, after = ([b for b in some if b.status is Status.ACTIVE] for some in (own, plan.live()))
    return before, after


def _too_drastic(plan: Plan) -> str:
    before, after = _active(plan)
    return (
        f"Compaction would drop {len(before) - len(after):,} of a playbook's {len(before):,} "
        "bullets, so it stopped. See `sleeptime compact --dry-run`, and go ahead with `--yes`."
    )


def _summary(
    plan: Plan, steps: list[Step], stop: str, doubtful: int, waiting: str
) -> ProjectResult:
    before, after = _active(plan)
    return ProjectResult(
        plan.project,
        len(before),
        len(after),
        _tokens(before),
        _tokens(after),
        steps,
        sum(bool(bullet.conflicts) for bullet in plan.live()),
        doubtful,
        stop,
        waiting,
    )
