import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import factory.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("triggers", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Backfill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("plan", factory.fields.JSONTextField()),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField()),
                ("concurrency", models.PositiveSmallIntegerField(default=1)),
                ("only_missing", models.BooleanField(default=False)),
                ("automatic", models.BooleanField(default=False)),
                ("requested_by", factory.fields.MessageField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("Running", "Running"),
                            ("Succeeded", "Succeeded"),
                            ("Failed", "Failed"),
                            ("Cancelled", "Cancelled"),
                        ],
                        default="Running",
                        max_length=16,
                    ),
                ),
                ("reason", factory.fields.MessageField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("wake_at", models.DateTimeField(null=True)),
                ("next_time", models.DateTimeField(null=True)),
                ("active", factory.fields.JSONTextField(default=list)),
                ("total", models.PositiveBigIntegerField()),
                ("launched", models.PositiveBigIntegerField(default=0)),
                ("succeeded", models.PositiveBigIntegerField(default=0)),
                ("failed", models.PositiveBigIntegerField(default=0)),
                ("skipped", models.PositiveBigIntegerField(default=0)),
                (
                    "trigger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="backfills",
                        to="triggers.trigger",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("wake_at__isnull", False)),
                        fields=["wake_at"],
                        name="backfill_wake",
                    ),
                    models.Index(
                        condition=models.Q(("ended_at__isnull", True)),
                        fields=["trigger"],
                        name="backfill_running",
                    ),
                ],
            },
        ),
    ]
