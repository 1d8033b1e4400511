"""The digests by which an erased conversation is known when it is sent again."""

from django.db import models


class ErasedExchanges(models.Model):
    """Those digests of an erased user's exchanges that begin with the same byte.

    With a row for each digest, storing them would take as long as deleting the user.
    """

    # A digest of the digests, so that a resumed erasure doesn't store them twice.
    id = models.UUIDField(primary_key=True)
    # A digest of the user's id, which ends with that byte.
    shelf = models.UUIDField(db_index=True)
    digests = models.BinaryField()

    class Meta:
        verbose_name_plural = "erased exchanges"

    def __str__(self) -> str:
        return "Erased exchanges"
