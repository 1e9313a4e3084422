import django.db.models.deletion
from django.db import migrations, models

import factory.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("triggers", "0003_settings"),
    ]

    operations = [
        migrations.CreateModel(
            name="Upstream",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pipeline_key", models.TextField(db_index=True)),
                ("dimension", models.TextField()),
                (
                    "trigger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="upstreams",
                        to="triggers.trigger",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Arrival",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("run_id", models.UUIDField()),
                ("pipeline_name", models.CharField(max_length=260)),
                ("status", models.CharField(max_length=16)),
                ("ended_at", models.DateTimeField()),
                ("dimensions", factory.fields.JSONTextField()),
                ("why_none", factory.fields.MessageField(blank=True)),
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
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("trigger", "run_id"), name="arrives_once")
                ],
            },
        ),
    ]
