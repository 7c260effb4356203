"""The daemon's jobs, and what wakes each of them."""

import math
import time

from apscheduler.triggers.base import BaseTrigger

from ...playbook.refusal import Refusal
from ...store import sessions, snapshot
from .. import cycle, settings
from ..delivery import managed
from ..forget import forgetting
from ..kernel import documents, keeping
from ..learning import meaning, refining, reflection
from ..llm import backlog, consult
from ..log import log
from ..logs import following, ingest, spool
from ..logs.watcher import FileWatcher, Watcher
from ..memory import Memory
from ..web.network import Network
from .rest import Rest
from .schedule import Schedule, due_after, trigger


class Daemon:
    """The jobs, and what wakes them."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.rest = Rest(memory.store)
        self.schedule = Schedule(
            {
                "tail": self.tail,
                "rescan": self.rescan,
                "spool": lambda: self._ingested(spool.drain(memory)),
                "reflect": self.reflect,
                "consult": self.consult,
                "recap": lambda: keeping.recap(memory),
                "files": self.index,
                "published": self.published,
                "meaning": self.embed,
                "refine": lambda: refining.when_due(memory),
                "nightly": self.nightly,
                "plan": self.plan,
                "reload": self.reload,
                "mend": self.mend,
                "rest": self.rest.take,
            },
            memory.failing,
        )
        self.watcher = Watcher(self.schedule.wake)
        self.files = FileWatcher(lambda _: self.schedule.once("files", time.time() + 1))
        self.network = Network(memory)
        memory.wake = self.schedule.wake
        self._embed_after, self._embed_pause = 0.0, 0

    def configure(self, new: settings.Settings) -> None:
        """Take up settings, all of them or none."""
        _triggers(new)
        self.network.configure(new)
        self.memory.settings = new
        backlog.record_naming(self.memory)
        self.memory.shelf.by_meaning = new.meaning
        self.memory.shelf.clear()
        self.schedule.wake("plan")

    def reload(self) -> None:
        """Read the settings again."""
        try:
            with self.memory.job("reload"):
                self.configure(settings.load())
            log.info("reloaded")
        except Refusal as refusal:
            log.error("keeping the old settings", why=str(refusal))

    def plan(self) -> None:
        """Set the schedules by the clock as it is now, and do what was missed."""
        triggers = _triggers(self.memory.settings)
        for job in ("rescan", "reflect"):
            self.schedule.repeat(job, triggers[job])
        for job in ("rescan", "reflect", "meaning", "nightly"):
            self.schedule.wake(job)

    def mind_clock(self) -> None:
        """Plan afresh after a suspend, or when the clock has been set."""
        if self.schedule.jumped():
            self.schedule.wake("plan")

    def nightly(self) -> None:
        """Do the housekeeping if it is due, or came due while the machine or the daemon was off."""
        store, when = self.memory.store, _triggers(self.memory.settings)["nightly"]
        last = store.note("nightly", float, math.inf)
        if last > time.time():  # the first start, or the clock has been set back
            store.set_note("nightly", last := time.time())
        elif (due := due_after(when, last)) <= time.time():
            cycle.nightly(self.memory, due)
            store.set_note("nightly", last := time.time())
        self.schedule.once("nightly", min(due_after(when, last), time.time() + 86400))

    def mend(self) -> None:
        """Finish what a failed write left half done, and replace a snapshot that will not open."""
        forgetting.finish(self.memory)
        self.memory.publish()
        try:
            with snapshot.opened(self.memory.snapshot) as published:
                published.places()
        except snapshot.Unreadable:
            self.memory.shelf.mend()

    def stop(self) -> None:
        """Take on no more work."""
        self.schedule.stop()
        self.memory.workers.close()
        self.network.close()
        self.watcher.stop()
        self.files.stop()

    def tail(self) -> None:
        """Read the files that the watcher saw change."""
        spooled = f"{spool.folder(self.memory)}/"
        changed = self.watcher.take()
        logs = [path for path in changed if not path.startswith(spooled)]
        if logs != changed:
            self.schedule.wake("spool")
        if logs:
            try:
                self._ingested(ingest.catch_up(self.memory, logs))
            except Exception:
                self.watcher.give_back(logs)
                raise

    def rescan(self) -> None:
        """Look at every file, in case the watcher missed something."""
        sources = following.followed(self.memory)
        spool.folder(self.memory).mkdir(0o700, exist_ok=True)
        self.watcher.follow([str(spool.folder(self.memory)), *(each.path for each in sources)])
        self.schedule.wake("spool")
        self.schedule.wake("files")
        self.schedule.wake("mend")
        self._ingested(ingest.scan(self.memory, sources))
        managed.rewrite(self.memory)  # a file may have been busy, or checked out in an old version

    def reflect(self) -> None:
        """Learn from the sessions that are idle, and come back when the next one is."""
        began = time.time()
        try:
            if deltas := cycle.sleep(self.memory):
                log.info("curated", bullets=",".join(delta.item.id for delta in deltas[:50]))
        finally:
            self.schedule.wake("consult")
            if upcoming := [moment for moment in self._idle_times() if moment > began]:
                self.schedule.once("reflect", min(upcoming))

    def consult(self) -> None:
        """Do the work that needs the model."""
        consult.consult(self.memory, asked=False)
        keeping.consult(self.memory, asked=False)

    def index(self) -> None:
        """Follow the attached files."""
        self.files.follow(documents.watched(self.memory))
        documents.refresh(self.memory)

    def published(self) -> None:
        """Do what a changed playbook calls for."""
        self.schedule.wake("refine")
        self.schedule.wake("meaning")

    def embed(self) -> None:
        """Get new bullets ready for recall by meaning. After a failure, wait ever longer."""
        if time.monotonic() >= self._embed_after:
            try:
                meaning.prepare(self.memory)
                self._embed_pause = 0
            except Refusal:  # `status` shows it
                self._embed_pause = min(4 * self._embed_pause or 15, 3600)
                self._embed_after = time.monotonic() + self._embed_pause
        if (wait := self._embed_after - time.monotonic()) > 0:
            self.schedule.once("meaning", time.time() + wait)

    def _ingested(self, events: int) -> None:
        if events:
            log.debug("ingested", events=events)
        # The next session may start long before this one counts as idle.
        self.schedule.once("recap", time.time() + min(self.memory.settings.idle_seconds, 20))
        # With nothing new to reflect on, an outcome may still have arrived.
        self.schedule.once("reflect", min(self._idle_times(), default=time.time()))

    def _idle_times(self) -> list[float]:
        waiting = sessions.unreflected(self.memory.store)
        return [reflection.idle_at(self.memory, session) for session in waiting]


def _triggers(chosen: settings.Settings) -> dict[str, BaseTrigger]:
    return {
        job: trigger(name := f"{job}_schedule", getattr(chosen, name))
        for job in ("rescan", "reflect", "nightly")
    }
