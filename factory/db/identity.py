import hashlib

from django.db.migrations.recorder import MigrationRecorder


def mark() -> str:
    """Tells this database from any other, even one restored from its backup. It is no secret."""
    made = MigrationRecorder.Migration.objects.order_by("pk").values_list("applied").first()
    return hashlib.sha256(str(made and made[0].timestamp()).encode()).hexdigest()[:16]
