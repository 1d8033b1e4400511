"""The images that messages hold, each stored once for its user."""

from django.db import models

from memoryhub.accounts.models import EndUser, Project
from memoryhub.conversations.models.message import Message
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord


class Image(OwnedRecord):
    """An image's data. Messages, histories and prompts hold only references to it.

    An export has it inside its messages, as it was sent.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="images")
    # Empty for an image in a session that has no user.
    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, related_name="images", db_index=False
    )
    digest = models.CharField(max_length=64)
    # The base64 as it came, since its padding and line breaks must come back too.
    data = models.TextField()

    ownership = Ownership(
        kind="images", user="user", project="project", label="images", exported=False
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "digest"], name="one_image_a_user"),
            models.UniqueConstraint(
                fields=["project", "digest"],
                condition=models.Q(user__isnull=True),
                name="one_image_without_user",
            ),
        ]

    def __str__(self) -> str:
        return f"Image {self.pk}"


class Attachment(OwnedRecord):
    """A message's hold on an image. The image goes when the last of these does."""

    message = models.ForeignKey(
        Message, models.CASCADE, related_name="attachments", db_index=False
    )
    image = models.ForeignKey(Image, models.CASCADE, related_name="attachments")

    ownership = Ownership(
        kind="attachments",
        user="message__session__user",
        project="message__session__project",
        exported=False,
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["message", "image"], name="one_attachment_an_image"
            )
        ]

    def __str__(self) -> str:
        return f"Attachment {self.pk}"
