import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import factory.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("factory", "0001_initial"),
        ("triggers", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Subscription",
            fields=[
                (
                    "trigger",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="triggers.trigger",
                    ),
                ),
                ("after_event", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
                ("trigger_run_id", models.CharField(max_length=32)),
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
            name="Watch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("account", factory.fields.MessageField()),
                ("location", factory.fields.MessageField(blank=True)),
                ("revision", models.PositiveBigIntegerField(default=0)),
                (
                    "factory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="watches",
                        to="factory.factory",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "watches",
            },
        ),
        migrations.CreateModel(
            name="Shard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("etags", factory.fields.JSONTextField(default=dict)),
                (
                    "watch",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shards",
                        to="events.watch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WatchedFolder",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", factory.fields.MessageField(blank=True)),
                ("since", models.DateTimeField()),
                ("listed", models.TextField(null=True)),
                ("inherited", factory.fields.JSONTextField(default=dict)),
                (
                    "trigger",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triggers.trigger",
                    ),
                ),
                (
                    "watch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="folders",
                        to="events.watch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("topic", factory.fields.MessageField()),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("posted", "Posted"),
                            ("watched", "Watched"),
                            ("test", "Test"),
                            ("replay", "Replay"),
                        ],
                        max_length=8,
                    ),
                ),
                ("event_id", factory.fields.MessageField(verbose_name="ID")),
                ("type", factory.fields.MessageField()),
                ("subject", factory.fields.MessageField(blank=True)),
                ("payload", factory.fields.EncryptedJSONField(editable=False)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("only_for", models.BigIntegerField(null=True)),
                ("not_for", factory.fields.JSONTextField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("Pending", "Pending"),
                            ("Failed", "Failed"),
                            ("Fired", "Fired"),
                            ("Skipped", "Skipped"),
                            ("Repeat", "Repeat"),
                            ("Stopped", "Trigger stopped"),
                            ("Filtered", "Filtered out"),
                            ("Ignored", "No trigger"),
                        ],
                        default="Pending",
                        max_length=8,
                    ),
                ),
                ("verdicts", factory.fields.JSONTextField(default=list)),
                (
                    "factory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="factory.factory",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["factory", "received_at"], name="event_by_time"),
                    models.Index(
                        condition=models.Q(("outcome", "Pending")),
                        fields=["id"],
                        name="event_pending",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="watch",
            constraint=models.UniqueConstraint(fields=("factory", "account"), name="watch_unique"),
        ),
        migrations.AddConstraint(
            model_name="shard",
            constraint=models.UniqueConstraint(fields=("watch", "number"), name="shard_unique"),
        ),
    ]
