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
            name="Trigger",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=260)),
                ("key", models.TextField()),
                ("type", models.CharField(max_length=40)),
                (
                    "overlap",
                    models.CharField(
                        choices=[
                            ("allow", "Start anyway"),
                            ("skip", "Skip the new firing"),
                            ("queue", "Wait for the running one"),
                            ("replace", "Cancel the running one"),
                        ],
                        default="allow",
                        max_length=8,
                    ),
                ),
                (
                    "missed",
                    models.CharField(
                        choices=[
                            ("skip", "Record them as missed"),
                            ("latest", "Run the latest"),
                            ("all", "Run them all"),
                        ],
                        default="skip",
                        max_length=8,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("Started", "Started"), ("Stopped", "Stopped")],
                        default="Stopped",
                        max_length=8,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("stopped_at", models.DateTimeField(null=True)),
                ("stopped_by", factory.fields.MessageField(blank=True)),
                ("stop_reason", factory.fields.MessageField(blank=True)),
                ("subscribed", models.BooleanField(default=False)),
                ("error", factory.fields.MessageField(blank=True)),
                ("plan", factory.fields.JSONTextField(null=True)),
                ("cursor", models.DateTimeField(null=True)),
                ("next_at", models.DateTimeField(null=True)),
                ("waits_for", models.UUIDField(null=True)),
                (
                    "definition",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trigger",
                        to="factory.definition",
                    ),
                ),
                (
                    "factory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="triggers",
                        to="factory.factory",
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
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pipeline_name", models.CharField(max_length=260)),
                ("pipeline_key", models.TextField(db_index=True)),
                ("parameters", factory.fields.EncryptedJSONField(null=True)),
                (
                    "trigger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="triggers.trigger",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="TriggerRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("trigger_run_id", models.CharField(max_length=32)),
                ("trigger_name", models.CharField(max_length=260)),
                ("trigger_key", models.TextField()),
                ("trigger_type", models.CharField(max_length=40)),
                ("occurrence", models.TextField()),
                ("attempt", models.PositiveIntegerField(default=1)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("Waiting", "Waiting"),
                            ("WaitingOnDependency", "Waiting on dependency"),
                            ("Running", "Running"),
                            ("Succeeded", "Succeeded"),
                            ("Failed", "Failed"),
                            ("Cancelled", "Cancelled"),
                            ("Skipped", "Skipped"),
                            ("Missed", "Missed"),
                        ],
                        default="Waiting",
                        max_length=20,
                    ),
                ),
                ("reason", factory.fields.MessageField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("pipeline_runs", factory.fields.JSONTextField(default=list)),
                ("blocked_by", models.UUIDField(null=True)),
                ("scheduled_time", models.DateTimeField(null=True)),
                ("window_start", models.DateTimeField(null=True)),
                ("window_end", models.DateTimeField(null=True)),
                ("occurrences", models.PositiveBigIntegerField(default=1)),
                ("last_scheduled_time", models.DateTimeField(null=True)),
                ("body", factory.fields.EncryptedJSONField(null=True)),
                ("properties", factory.fields.JSONTextField(null=True)),
                (
                    "factory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trigger_runs",
                        to="factory.factory",
                    ),
                ),
                (
                    "trigger",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="runs",
                        to="triggers.trigger",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="trigger",
            index=models.Index(fields=["factory", "key"], name="trigger_by_name"),
        ),
        migrations.AddIndex(
            model_name="trigger",
            index=models.Index(
                condition=models.Q(("next_at__isnull", False)),
                fields=["type", "next_at"],
                name="trigger_due",
            ),
        ),
        migrations.AddIndex(
            model_name="trigger",
            index=models.Index(
                condition=models.Q(("waits_for__isnull", False)),
                fields=["waits_for"],
                name="trigger_queued",
            ),
        ),
        migrations.AddConstraint(
            model_name="trigger",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("state", "Started"),
                    models.Q(("next_at__isnull", True), ("state", "Stopped")),
                    _connector="OR",
                ),
                name="trigger_state",
            ),
        ),
        migrations.AddIndex(
            model_name="triggerrun",
            index=models.Index(fields=["factory", "created_at"], name="firing_by_time"),
        ),
        migrations.AddIndex(
            model_name="triggerrun",
            index=models.Index(
                fields=["factory", "trigger_key", "created_at"], name="firing_by_trigger"
            ),
        ),
        migrations.AddIndex(
            model_name="triggerrun",
            index=models.Index(fields=["factory", "status", "created_at"], name="firing_by_status"),
        ),
        migrations.AddIndex(
            model_name="triggerrun",
            index=models.Index(
                fields=["factory", "trigger_type", "created_at"], name="firing_by_type"
            ),
        ),
        migrations.AddIndex(
            model_name="triggerrun",
            index=models.Index(
                condition=models.Q(("status", "Failed")),
                fields=["factory", "ended_at"],
                name="firing_failed",
            ),
        ),
        migrations.AddIndex(
            model_name="triggerrun",
            index=models.Index(
                condition=models.Q(("ended_at__isnull", True)),
                fields=["trigger", "status", "id"],
                name="firing_unfinished",
            ),
        ),
        migrations.AddConstraint(
            model_name="triggerrun",
            constraint=models.UniqueConstraint(fields=("trigger_run_id",), name="firing_id"),
        ),
        migrations.AddConstraint(
            model_name="triggerrun",
            constraint=models.UniqueConstraint(
                fields=("trigger", "occurrence", "attempt"), name="firing_only_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="triggerrun",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("ended_at__isnull", True),
                        ("status__in", ["Waiting", "WaitingOnDependency", "Running"]),
                    ),
                    models.Q(
                        ("ended_at__isnull", False),
                        ("status__in", ["Succeeded", "Failed", "Cancelled", "Skipped", "Missed"]),
                    ),
                    _connector="OR",
                ),
                name="firing_state",
            ),
        ),
    ]
