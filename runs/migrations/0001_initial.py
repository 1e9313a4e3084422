import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import factory.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("factory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("host", models.CharField(max_length=255)),
                ("pid", models.PositiveIntegerField()),
                ("workers", models.PositiveIntegerField()),
                ("started_at", models.DateTimeField()),
                ("heartbeat_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="PipelineRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("run_id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("pipeline_name", models.CharField(max_length=260)),
                ("pipeline_key", models.TextField()),
                ("parameters", factory.fields.JSONTextField(default=dict)),
                ("arguments", factory.fields.EncryptedJSONField(null=True)),
                ("variables", factory.fields.EncryptedJSONField(null=True)),
                ("return_value", factory.fields.EncryptedJSONField(null=True)),
                ("other_secrets", factory.fields.EncryptedJSONField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("Queued", "Queued"),
                            ("InProgress", "In Progress"),
                            ("Canceling", "Canceling"),
                            ("Succeeded", "Succeeded"),
                            ("Failed", "Failed"),
                            ("Cancelled", "Cancelled"),
                        ],
                        max_length=16,
                    ),
                ),
                ("message", factory.fields.MessageField(blank=True)),
                ("error_code", factory.fields.MessageField(blank=True)),
                ("failed_activity", models.CharField(blank=True, max_length=260)),
                ("handled_failures", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("wake_at", models.DateTimeField(null=True)),
                ("unannounced", models.BooleanField(default=False)),
                ("invoked_by_type", models.CharField(max_length=40)),
                ("invoked_by_name", models.CharField(max_length=260)),
                ("invoked_by_id", models.CharField(max_length=64)),
                ("request_id", models.CharField(blank=True, max_length=128)),
                ("scheduled_time", models.DateTimeField(null=True)),
                ("window_start", models.DateTimeField(null=True)),
                ("window_end", models.DateTimeField(null=True)),
                ("root_id", models.UUIDField(null=True)),
                ("depth", models.PositiveSmallIntegerField(default=0)),
                ("group_id", models.UUIDField(null=True)),
                ("is_latest", models.BooleanField(default=True)),
                ("recovery", factory.fields.JSONTextField(null=True)),
                (
                    "factory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="factory.factory",
                    ),
                ),
                (
                    "global_values",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="factory.version",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="children",
                        to="runs.pipelinerun",
                        to_field="run_id",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="factory.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ActivityRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("activity_run_id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("container_id", models.UUIDField(null=True)),
                ("iteration", models.PositiveIntegerField(default=0)),
                ("name", models.CharField(max_length=260)),
                ("type", models.CharField(max_length=260)),
                ("linked_service_name", factory.fields.MessageField(blank=True)),
                ("retry_attempt", models.PositiveIntegerField(default=0)),
                ("interruptions", models.PositiveSmallIntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("Queued", "Queued"),
                            ("InProgress", "In Progress"),
                            ("Succeeded", "Succeeded"),
                            ("Failed", "Failed"),
                            ("TimedOut", "Timed Out"),
                            ("Cancelled", "Cancelled"),
                            ("Skipped", "Skipped"),
                            ("Inactive", "Inactive"),
                            ("Interrupted", "Interrupted"),
                        ],
                        max_length=16,
                    ),
                ),
                ("reason", factory.fields.MessageField(blank=True)),
                ("input", factory.fields.EncryptedJSONField(null=True)),
                ("output", factory.fields.EncryptedJSONField(null=True)),
                ("error", factory.fields.JSONTextField(null=True)),
                ("warnings", factory.fields.JSONTextField(null=True)),
                ("progress", factory.fields.JSONTextField(null=True)),
                ("user_properties", factory.fields.JSONTextField(null=True)),
                ("secure_input", models.BooleanField(default=False)),
                ("secure_output", models.BooleanField(default=False)),
                ("mocked", models.BooleanField(default=False)),
                ("reused", models.BooleanField(default=False)),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("loop", "Loop"),
                            ("ready", "Ready"),
                            ("claimed", "Claimed"),
                            ("done", "Done"),
                        ],
                        default="loop",
                        max_length=8,
                    ),
                ),
                ("retired", models.BooleanField(default=False)),
                ("retryable", models.BooleanField(default=False)),
                ("state", factory.fields.EncryptedJSONField(null=True)),
                ("callback", factory.fields.EncryptedJSONField(null=True)),
                ("wake_at", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                ("owner", models.CharField(blank=True, max_length=128)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="activities",
                        to="runs.pipelinerun",
                        to_field="run_id",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(fields=["factory", "created_at"], name="run_by_time"),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                fields=["factory", "pipeline_key", "created_at"], name="run_by_pipeline"
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(fields=["factory", "status", "created_at"], name="run_by_status"),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                fields=["factory", "invoked_by_name", "created_at"], name="run_by_invoker"
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                fields=["factory", "updated_at", "created_at"], name="run_by_update"
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(fields=["factory", "ended_at"], name="run_by_end"),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                condition=models.Q(("parent__isnull", False)),
                fields=["parent", "factory", "created_at"],
                name="run_children",
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                condition=models.Q(("group_id__isnull", False)),
                fields=["group_id"],
                name="run_reruns",
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                condition=models.Q(("window_start__isnull", False)),
                fields=["factory", "pipeline_key", "window_start"],
                name="run_by_window",
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True)),
                fields=["factory", "invoked_by_name"],
                name="run_unfinished_by_invoker",
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True)),
                fields=["status", "factory", "pipeline_key", "id"],
                name="run_unfinished",
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                condition=models.Q(("wake_at__isnull", False)), fields=["wake_at"], name="run_wake"
            ),
        ),
        migrations.AddIndex(
            model_name="pipelinerun",
            index=models.Index(
                condition=models.Q(("unannounced", True)), fields=["id"], name="run_unannounced"
            ),
        ),
        migrations.AddConstraint(
            model_name="pipelinerun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("request_id", ""), _negated=True),
                fields=("factory", "request_id"),
                name="run_request",
            ),
        ),
        migrations.AddConstraint(
            model_name="pipelinerun",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        ["Queued", "InProgress", "Canceling", "Succeeded", "Failed", "Cancelled"],
                    )
                ),
                name="run_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="pipelinerun",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("ended_at__isnull", True),
                        ("status__in", ["Queued", "InProgress", "Canceling"]),
                    ),
                    models.Q(
                        models.Q(
                            ("status__in", ["Queued", "InProgress", "Canceling"]), _negated=True
                        ),
                        ("ended_at__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="run_ends_when_finished",
            ),
        ),
        migrations.AddIndex(
            model_name="activityrun",
            index=models.Index(fields=["run", "retired"], name="activity_by_run"),
        ),
        migrations.AddIndex(
            model_name="activityrun",
            index=models.Index(
                condition=models.Q(("container_id__isnull", False)),
                fields=["container_id", "iteration"],
                name="activity_by_iteration",
            ),
        ),
        migrations.AddIndex(
            model_name="activityrun",
            index=models.Index(
                condition=models.Q(("container_id__isnull", True)),
                fields=["run"],
                name="activity_top_level",
            ),
        ),
        migrations.AddIndex(
            model_name="activityrun",
            index=models.Index(
                condition=models.Q(("phase", "ready")), fields=["id"], name="activity_ready"
            ),
        ),
        migrations.AddIndex(
            model_name="activityrun",
            index=models.Index(
                condition=models.Q(("phase", "claimed")), fields=["owner"], name="activity_claimed"
            ),
        ),
        migrations.AddConstraint(
            model_name="activityrun",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("phase", "done"),
                        (
                            "status__in",
                            [
                                "Succeeded",
                                "Failed",
                                "TimedOut",
                                "Cancelled",
                                "Skipped",
                                "Inactive",
                                "Interrupted",
                            ],
                        ),
                    ),
                    models.Q(
                        ("phase__in", ["loop", "ready", "claimed"]),
                        ("status__in", ["Queued", "InProgress"]),
                    ),
                    _connector="OR",
                ),
                name="activity_state",
            ),
        ),
    ]
