import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import factory.fields


class Migration(migrations.Migration):
    dependencies = [
        ("factory", "0010_projects"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=64)),
                ("name", models.CharField(max_length=260)),
                ("key", models.TextField(editable=False)),
                ("document", factory.fields.EncryptedJSONField(editable=False)),
                ("text", factory.fields.EncryptedJSONField(editable=False, null=True)),
                ("renames", factory.fields.JSONTextField(default=list, editable=False)),
                ("position", models.PositiveIntegerField(default=0)),
                ("request", models.CharField(blank=True, max_length=64)),
                (
                    "updated_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "base",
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
                    "factory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to="factory.factory",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DraftStep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("state", factory.fields.EncryptedJSONField(editable=False)),
                (
                    "draft",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="factory.draft",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(
                fields=("factory", "user", "kind", "key"), name="draft_unique"
            ),
        ),
        migrations.AddConstraint(
            model_name="draftstep",
            constraint=models.UniqueConstraint(
                fields=("draft", "position"), name="draft_step_unique"
            ),
        ),
    ]
