from django.db import migrations, models

import factory.fields


class Migration(migrations.Migration):
    dependencies = [("runs", "0006_dimensions")]

    operations = [
        migrations.AddField("pipelinerun", "is_debug", models.BooleanField(default=False)),
        migrations.AddField("pipelinerun", "debug", factory.fields.JSONTextField(null=True)),
        migrations.AddField("pipelinerun", "debugged_by", models.BigIntegerField(null=True)),
        migrations.AddIndex(
            "pipelinerun",
            models.Index(
                fields=["factory", "created_at"],
                condition=models.Q(is_debug=True),
                name="run_debug",
            ),
        ),
        migrations.AddIndex(
            "pipelinerun",
            models.Index(
                fields=["factory", "debugged_by", "pipeline_key", "created_at"],
                condition=models.Q(debugged_by__isnull=False),
                name="run_by_debugger",
            ),
        ),
    ]
