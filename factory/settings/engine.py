"""The scheduling loop and the workers."""

from typing import Any

from factory.settings.variables import number

# Each takes `now`, handles one bounded batch, and returns when it next has work, if it knows.
# The first does not wait for a whole round of the others.
LOOP_STEPS = [
    "triggers.schedule.steps.fire",
    "triggers.events.steps.fire",
    "triggers.tumbling.steps.fire",
    "triggers.chaining.steps.fire",
    "triggers.sets.steps.review",
    "triggers.steps.release",
    "triggers.schedule.steps.backfill",
    "runs.deleted_factories.cancel_runs",
    "runs.engine.steps.admit",
    "runs.engine.timeouts.expire",
    "runs.engine.steps.advance",
    "runs.engine.steps.announce",
    "runs.engine.steps.announce_again",
    "runs.engine.steps.rescue",
    "triggers.alerts.steps.notice",
]

ACTIVITY_PACKAGES = ["runs.activities"]

# Steps that do I/O. Each list has a worker to itself, so that activities cannot starve it.
RESERVED_WORKERS = {
    "watcher": ["triggers.events.steps.watch_local", "triggers.events.steps.recheck_local"],
    "remote watcher": [
        "triggers.events.steps.watch_remote",
        "triggers.events.steps.recheck_remote",
    ],
    "housekeeper": [
        "triggers.alerts.steps.send",
        "runs.file_changes.restore",
        "runs.remote_jobs.cancel_unwanted",
        "runs.retention.prune",
        "runs.deleted_factories.remove",
        "factory.connectors.rows.workspace.sweep",
        "factory.catalog.uploads.expire",
    ],
}

Q_CLUSTER: dict[str, Any] = {
    "name": "headrace",
    "orm": "default",
    "broker_class": "runs.cluster.broker.Broker",
    "scheduler": False,  # the housekeeper calls it, so that the sentinel never waits for a lock
    "workers": number("HEADRACE_WORKERS", 4, least=1, most=512),
    # These two bound `async_task` only: an activity has its policy's timeout, and a lease.
    "timeout": 600,
    "retry": 660,
    "ack_failures": True,
    "save_limit": -1,
    "recycle": 0,
    "poll": 0,
    "guard_cycle": 0.25,
}

PRUNERS = [
    "runs.retention.prune_runs",
    "triggers.retention.prune_trigger_runs",
    "triggers.events.retention.prune_events",
    "triggers.sets.retention.prune_members",
    "triggers.alerts.retention.prune_alerts",
]

METRICS = ["runs.metrics.of_clusters", "runs.metrics.of_runs", "triggers.metrics.of_triggers"]

# See `factory.doctor.findings`.
DOCTOR_CHECKS = [
    "factory.doctor.variables.risky",
    "factory.doctor.variables.misspelt",
    "factory.doctor.disk.writable",
    "factory.doctor.disk.room",
    "factory.doctor.database.usable",
    "runs.doctor.connections",
    "runs.doctor.clusters",
    "runs.doctor.address",
    "runs.doctor.destination",
    "factory.doctor.factories.needs",
    "triggers.events.doctor.stores",
    "triggers.alerts.doctor.addresses",
    "factory.doctor.factories.notebooks",
    "factory.doctor.disk.private",
    "factory.keys.doctor.keys",
    "factory.doctor.secret_limits.in_force",
    "factory.sso.doctor.discovery",
]

SIMULATED_EVENTS = "triggers.events.simulated.Events"
RESTORED_FILES = "triggers.events.restored.follow"
DEMO_INSTALLER = "triggers.demo.install"

MAX_QUEUED_RUNS = number("HEADRACE_MAX_QUEUED_RUNS", 100_000, least=1)
LEASE_SECONDS = number("HEADRACE_LEASE_SECONDS", 15, least=1)
SHUTDOWN_GRACE_SECONDS = number("HEADRACE_SHUTDOWN_GRACE_SECONDS", 10, least=0)
RETENTION_DAYS = number("HEADRACE_RETENTION_DAYS", 0, least=0, most=100_000)  # 0 keeps everything

# How long a watched file must stay unchanged, and the pause between listings of a remote store.
SETTLE_SECONDS = number("HEADRACE_SETTLE_SECONDS", 1.5, least=0)
WATCH_SECONDS = number("HEADRACE_WATCH_SECONDS", 5.0, least=0)
# How long it must stay unchanged where nothing tells whether its upload has ended. NFS can show
# a file's old size for a minute.
STALL_SECONDS = number("HEADRACE_STALL_SECONDS", 120.0, least=0)
