"""Projects, their staff and keys, and the users who talk to agents."""

from datetime import date, tzinfo

from django.conf import settings
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from memoryhub.accounts.reserved_ids import STAND_IN_PREFIX
from memoryhub.core import time_zones
from memoryhub.core.ids import new_epoch
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord


class Installation(models.Model):
    """One row, which ties this database to its secret."""

    secret_fingerprint = models.CharField(max_length=32)

    def __str__(self) -> str:
        return "Installation"


class Project(models.Model):
    """Keeps its users, agents and keys apart from those of every other project."""

    name = models.SlugField(max_length=60, unique=True)
    masking_rules = models.JSONField(default=list, blank=True)
    # How long each kind of data is kept. Empty means for good.
    transcript_days = models.PositiveIntegerField(null=True, blank=True)
    memory_days = models.PositiveIntegerField(null=True, blank=True)
    audit_days = models.PositiveIntegerField(null=True, blank=True)
    # True if it was loaded with made-up data, which every screen then says.
    is_sample = models.BooleanField(null=True, editable=False)
    # Where the loading of that data goes on. Empty once it is complete.
    next_sample_step = models.PositiveIntegerField(null=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    VIEWER = "viewer"
    SUPPORT = "support"
    DEVELOPER = "developer"
    ADMIN = "admin"


class Membership(models.Model):
    """The roles that one member of staff has in one project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships"
    )
    roles = models.JSONField(default=list)
    # Rises with each change of roles, so that two admins can't undo each other.
    version = models.PositiveIntegerField(default=1)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "staff"], name="one_membership")
        ]

    def __str__(self) -> str:
        return f"Membership {self.pk}"


class AccessLink(models.Model):
    """A one-time link: the first admin's, a sign-in, an invitation or a reset."""

    class Purpose(models.TextChoices):
        SET_UP = "set_up"
        SIGN_IN = "sign_in"
        INVITE = "invite"
        RESET = "reset"

    digest = models.CharField(max_length=64, unique=True)
    purpose = models.CharField(max_length=10, choices=Purpose)
    staff = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    project = models.ForeignKey(
        Project, models.CASCADE, null=True, related_name="invitations"
    )
    roles = models.JSONField(default=list)
    # Whom an invitation is for, at the sign-in provider. Empty for whoever holds it.
    email = models.CharField(max_length=254, blank=True)
    # Who made an invitation or a reset. It works only while they could make it again.
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Access link {self.pk}"


class Identity(models.Model):
    """Who a member of staff is at the sign-in provider."""

    staff = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity"
    )
    issuer = models.TextField()
    subject = models.TextField()
    # As it was last verified. It is only shown, and finds nobody.
    email = models.CharField(max_length=254, blank=True)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [
            models.UniqueConstraint(
                fields=["issuer", "subject"], name="one_account_per_identity"
            )
        ]

    def __str__(self) -> str:
        return f"Identity {self.pk}"


class ApiKey(models.Model):
    class Scope(models.TextChoices):
        READ = "read"
        WRITE = "write"
        ADMIN = "admin"

    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.WRITE)
    digest = models.CharField(max_length=64, unique=True)
    # The first characters of the secret, by which people recognise the key.
    hint = models.CharField(max_length=10)
    rate_limit = models.PositiveIntegerField("requests a minute", null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return f"Key {self.pk}"


class EndUser(OwnedRecord):
    """The person who talks to an agent. Their row is locked to change their data."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="users")
    external_id = models.CharField("user id", max_length=200)
    name = models.CharField(max_length=200, blank=True)
    email = models.CharField("e-mail address", max_length=254, blank=True)
    metadata = models.JSONField(default=dict, blank=True)
    time_zone = models.CharField(
        max_length=64, blank=True, validators=[time_zones.validate_name]
    )
    # Rises with each change to the four fields above, which are the profile.
    version = models.PositiveIntegerField(default=1)
    is_test = models.BooleanField("test user", default=False)
    # Set on a sandbox copy, which is erased and redacted with its original.
    copy_of = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="copies"
    )
    erasing = models.BooleanField(default=False)
    # When this rises, each process's cached search index loads the newer passages.
    index_stamp = models.BigIntegerField(default=0)
    # When this changes, the whole index is loaded again.
    index_epoch = models.BigIntegerField(default=new_epoch)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="users",
        user="pk",
        project="project",
        text={"name": shapes.words, "email": shapes.words, "metadata": shapes.words},
        # A profile is where contact details belong, and how staff find the person.
        spared_rules=frozenset({"emails", "phones"}),
        change_marker="version",
        reference=("external_id",),
        identity=("external_id",),
    )

    class Meta:
        verbose_name = "user"
        constraints = [
            models.UniqueConstraint(
                fields=["project", "external_id"], name="one_user_per_id"
            )
        ]
        indexes = [
            models.Index("project", Lower("email"), name="users_by_address"),
            models.Index("project", Lower("external_id"), name="users_by_lower_id"),
            models.Index(
                fields=["id"], name="test_users", condition=models.Q(is_test=True)
            ),
            models.Index(
                fields=["id"],
                name="users_being_erased",
                condition=models.Q(erasing=True),
            ),
        ]

    def __str__(self) -> str:
        return f"User {self.pk}"

    @property
    def label(self) -> str:
        return self.name or self.external_id

    @property
    def is_stand_in(self) -> bool:
        return self.external_id.startswith(STAND_IN_PREFIX)

    @property
    def zone(self) -> tzinfo:
        """Their time zone, or else the installation's."""
        return time_zones.named_or_default(self.time_zone)

    @property
    def today(self) -> date:
        return timezone.localdate(timezone=self.zone)


class BrowserToken(OwnedRecord):
    """Lets a browser chat, and read its conversations, as one user with one agent."""

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(EndUser, models.CASCADE, related_name="tokens")
    key = models.ForeignKey(ApiKey, models.CASCADE, related_name="tokens")
    agent_name = models.CharField(max_length=100)
    expires_at = models.DateTimeField(db_index=True)

    ownership = Ownership(
        kind="tokens",
        user="user",
        project="user__project",
        exported=False,
    )

    def __str__(self) -> str:
        return f"Token {self.pk}"
