import django.db.models.deletion
from django.db import migrations, models

import factory.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("triggers", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Dependant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("upstream_key", models.TextField(db_index=True)),
                (
                    "trigger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triggers.trigger",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("next_number", models.PositiveBigIntegerField()),
                ("stop_number", models.PositiveBigIntegerField()),
                ("concurrency", models.PositiveSmallIntegerField()),
                (
                    "parent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replays",
                        to="triggers.trigger",
                    ),
                ),
                (
                    "trigger",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replay",
                        to="triggers.trigger",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Wake",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True)),
                ("set_at", models.DateTimeField(null=True)),
                ("outcomes", factory.fields.JSONTextField(null=True)),
                ("redefined", models.BooleanField(default=False)),
                ("errors", models.PositiveIntegerField(default=0)),
                (
                    "trigger",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triggers.trigger",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Window",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveBigIntegerField()),
                ("attempt", models.PositiveIntegerField(default=1)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("Waiting", "Waiting"),
                            ("WaitingOnDependency", "Waiting on dependency"),
                            ("Running", "Running"),
                            ("WaitingToRetry", "Waiting to retry"),
                            ("Succeeded", "Succeeded"),
                            ("Failed", "Failed"),
                            ("Cancelled", "Cancelled"),
                            ("Due", "Due"),
                            ("NotDue", "Not due yet"),
                        ],
                        default="Waiting",
                        max_length=20,
                    ),
                ),
                ("reason", factory.fields.MessageField(blank=True)),
                ("since", models.DateTimeField()),
                ("wake_at", models.DateTimeField(null=True)),
                ("run_id", models.UUIDField(null=True)),
                ("retries", models.PositiveIntegerField(default=0)),
                ("setbacks", models.PositiveIntegerField(default=0)),
                ("requested", models.BooleanField(default=False)),
                ("cancelling", models.BooleanField(default=False)),
                ("replay_id", models.BigIntegerField(null=True)),
                ("blocker_trigger_id", models.BigIntegerField(null=True)),
                ("blocker_number", models.PositiveBigIntegerField(null=True)),
                (
                    "trigger",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="windows",
                        to="triggers.trigger",
                    ),
                ),
                (
                    "trigger_run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggers.triggerrun",
                        to_field="trigger_run_id",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["trigger", "state", "number"], name="window_by_state"),
                    models.Index(
                        condition=models.Q(("state", "Succeeded"), _negated=True),
                        fields=["trigger", "number"],
                        name="window_unsucceeded",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("trigger", "number"), name="window_only_once"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("state__in", ["WaitingOnDependency", "WaitingToRetry"]),
                                ("wake_at__isnull", False),
                            ),
                            models.Q(
                                ("run_id__isnull", False),
                                ("state", "Running"),
                                ("wake_at__isnull", True),
                            ),
                            models.Q(
                                ("state__in", ["Waiting", "Succeeded", "Failed", "Cancelled"]),
                                ("wake_at__isnull", True),
                            ),
                            _connector="OR",
                        ),
                        name="window_state",
                    ),
                ],
            },
        ),
    ]
