from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("factory", "0008_encrypted_mocks"),
    ]

    operations = [
        migrations.AddField(
            model_name="factory",
            name="culture",
            field=models.CharField(blank=True, editable=False, max_length=20),
        ),
    ]
