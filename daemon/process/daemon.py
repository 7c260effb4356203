"""The running daemon: its jobs, its watchers, its listener, and reloading its settings."""

from ...client.places import config
from ...client.stamp import stamp
from ...playbook.errors import UserError
from .. import loop, settings
from ..cron import trigger
from ..ingest import tail
from ..log import log
from ..publish.index_cache import indexes
from ..reflect import backlog
from ..runtime import Runtime
from ..wakeups import Wakeup
from ..web.network import Network
from .idle_trim import IdleTrim
from .schedule import Schedule


class Daemon:
    """It does nothing until it is configured and its schedule is started."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.idle_trim = IdleTrim(runtime.store)
        own = (
            loop.Job("reload", lambda _: self.reload(), ()),
            loop.Job("trim", lambda _: self.idle_trim.trim(), ()),
        )
        self.schedule = Schedule(runtime, (*loop.JOBS, *own))
        self._watchers = runtime.state(tail.watcher), runtime.state(loop.file_watcher)
        self._network = Network(runtime)
        self._stamp = stamp(config("config.toml"))

    def configure(self, new: settings.Settings) -> None:
        """Apply settings, all of them or none."""
        for name in ("rescan_schedule", "reflect_schedule", "nightly_schedule"):
            trigger(name, getattr(new, name))  # raises for one that is wrong
        self._network.configure(new)
        self.runtime.settings = new
        backlog.record_model_choice(self.runtime)
        indexes(self.runtime).by_meaning = new.meaning
        indexes(self.runtime).clear()
        self.runtime.announce(Wakeup.STARTED)

    def reload(self) -> None:
        """Read the settings again."""
        try:
            with self.runtime.job("reload"):
                self.configure(settings.load())
            log.info("reloaded")
        except UserError as error:
            log.error("keeping the old settings", why=str(error))

    def check_settings(self) -> None:
        """After an edit, catch up on what the privacy lists held back, or now cover."""
        old, self._stamp = self._stamp, stamp(config("config.toml"))
        if old != self._stamp:
            self.runtime.announce(Wakeup.SOURCES_CHANGED)

    def check_clock(self) -> None:
        """Set the schedules afresh after a suspend, or when the clock has been set."""
        if self.schedule.clock_jumped():
            self.runtime.announce(Wakeup.STARTED)

    def stop(self) -> None:
        """Take on no more work."""
        self.schedule.stop()
        self.runtime.workers.close()
        self._network.close()
        for watcher in self._watchers:
            watcher.stop()
