"""Django settings, from the variables that docs/configuration.md lists."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from platformdirs import user_data_path

from memoryhub import __version__
from memoryhub.core import environment as env
from memoryhub.core import limits

MEMORYHUB_VERSION = __version__
PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel has templates/ and static/ inside the package; a clone has them beside it.
INSTALLED = (PACKAGE_DIR / "templates").is_dir()
if INSTALLED:
    ASSETS_DIR = PACKAGE_DIR
    env.load_file(Path.cwd() / ".env")
    default_home = user_data_path("memoryhub")
else:
    ASSETS_DIR = PACKAGE_DIR.parent
    env.load_file(ASSETS_DIR / ".env")
    default_home = ASSETS_DIR / ".memoryhub"

MEMORYHUB_HOME = env.private_directory("MEMORYHUB_HOME", default_home)
SECRET_KEY = env.text("MEMORYHUB_SECRET_KEY")
if not SECRET_KEY:
    SECRET_KEY = env.stored_secret(MEMORYHUB_HOME / "secret")
DEBUG = env.flag("MEMORYHUB_DEBUG")
DATABASES = {"default": env.database("DATABASE_URL", MEMORYHUB_HOME)}

MEMORYHUB_URL = env.url("MEMORYHUB_URL", "", ("http", "https")).rstrip("/")
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
ALLOWED_HOSTS = [*LOOPBACK_HOSTS, *env.words("MEMORYHUB_ALLOWED_HOSTS")]
if MEMORYHUB_URL:
    ALLOWED_HOSTS.append(urlsplit(MEMORYHUB_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [MEMORYHUB_URL]
if MEMORYHUB_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Probes and scrapers talk to a process directly, past the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)/?$"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

MEMORYHUB_TRUSTED_PROXIES = env.number("MEMORYHUB_TRUSTED_PROXIES", 0, minimum=0)
MEMORYHUB_CLIENT_TIMEOUT = env.number("MEMORYHUB_CLIENT_TIMEOUT", 20)

CORS_ALLOWED_ORIGINS = env.origins("MEMORYHUB_CORS_ORIGINS")
CORS_URLS_REGEX = r"^/(api/|v1/|mcp/?$)"
CORS_ALLOW_CREDENTIALS = True
CORS_ALLOW_HEADERS = [
    "accept",
    "authorization",
    "content-type",
    "idempotency-key",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "user-agent",
    "x-session-id",
    "x-user-id",
]
CORS_EXPOSE_HEADERS = [
    "retry-after",
    "x-request-id",
    "x-session-id",
    "x-vercel-ai-ui-message-stream",
]

AGENT_MEMORY_BACKEND, AGENT_MEMORY_BACKENDS = env.classes(
    "AGENT_MEMORY_BACKEND",
    "AGENT_MEMORY_BACKENDS",
    {
        "database": "memoryhub.stores.database.DatabaseHistory",
        "redis": "memoryhub.stores.redis.RedisHistory",
        "memory": "memoryhub.stores.process.ProcessHistory",
    },
)
AGENT_MEMORY_WINDOW = env.number("AGENT_MEMORY_WINDOW", 8)
AGENT_MEMORY_WINDOW_IS_SET = bool(env.text("AGENT_MEMORY_WINDOW"))
AGENT_MEMORY_KEY_PREFIX = env.text("AGENT_MEMORY_KEY_PREFIX", "memoryhub:history:")
REDIS_URL = env.url("REDIS_URL", "redis://localhost:6379", ("redis", "rediss", "unix"))

MEMORYHUB_STORE, MEMORYHUB_STORES = env.classes(
    "MEMORYHUB_STORE",
    "MEMORYHUB_STORES",
    {"database": "", "chroma": "memoryhub.recall.chroma.ChromaStore"},
)

MEMORYHUB_MODEL = env.text("MEMORYHUB_MODEL")
# Set by `serve --local-model`.
MEMORYHUB_MODEL_IS_LOCAL = False
MEMORYHUB_MODEL_TIMEOUT = env.number("MEMORYHUB_MODEL_TIMEOUT", 120)
OPENAI_BASE_URL = env.url(
    "OPENAI_BASE_URL", "https://api.openai.com/v1", ("http", "https")
)
OPENAI_API_KEY = env.text("OPENAI_API_KEY")

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
MEMORYHUB_EMBEDDING_MODEL = env.text(
    "MEMORYHUB_EMBEDDING_MODEL", DEFAULT_EMBEDDING_MODEL
)
MEMORYHUB_EMBEDDING_URL = env.url("MEMORYHUB_EMBEDDING_URL", "", ("http", "https"))
MEMORYHUB_EMBEDDING_API_KEY = env.text("MEMORYHUB_EMBEDDING_API_KEY")
MEMORYHUB_EMBEDDING_QUERY_PREFIX = env.verbatim("MEMORYHUB_EMBEDDING_QUERY_PREFIX")
MEMORYHUB_EMBEDDING_PASSAGE_PREFIX = env.verbatim("MEMORYHUB_EMBEDDING_PASSAGE_PREFIX")
MEMORYHUB_EMBEDDING_POOLING = env.choice("MEMORYHUB_EMBEDDING_POOLING", ("mean", "cls"))

MEMORYHUB_MIN_SIMILARITY = env.fraction("MEMORYHUB_MIN_SIMILARITY", 0.38)

# For users who have none of their own.
MEMORYHUB_TIME_ZONE = env.time_zone("MEMORYHUB_TIME_ZONE")
MEMORYHUB_RATE_LIMIT = env.number("MEMORYHUB_RATE_LIMIT", 60_000)
MEMORYHUB_WEBHOOK_HOSTS = env.hosts("MEMORYHUB_WEBHOOK_HOSTS")
MEMORYHUB_QUEUE = env.choice("MEMORYHUB_QUEUE", ("sqlite", "redis"))
MEMORYHUB_LOG_FORMAT = env.choice("MEMORYHUB_LOG_FORMAT", ("text", "json"))

INSTALLED_APPS = [
    "memoryhub.integrations",
    "memoryhub.server",
    "memoryhub.api",
    "memoryhub.dashboard",
    "memoryhub.privacy",
    "memoryhub.transfer",
    "memoryhub.uses",
    "memoryhub.quality",
    "memoryhub.grading",
    "memoryhub.workbench",
    "memoryhub.chat",
    "memoryhub.signals",
    "memoryhub.memories",
    "memoryhub.conversations",
    "memoryhub.agents",
    "memoryhub.webhooks",
    "memoryhub.accounts",
    "memoryhub.audit",
    "memoryhub.stores",
    "memoryhub.providers",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "corsheaders",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "template_partials",
]

MIDDLEWARE = [
    "memoryhub.server.middleware.RequestMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "memoryhub.dashboard.shared.middleware.PageMiddleware",
    "memoryhub.server.middleware.OutageMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "memoryhub.server.urls"
WSGI_APPLICATION = "memoryhub.server.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "memoryhub.dashboard.shared.sign_in.ways_in",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "memoryhub.dashboard.shared.tags",
                "template_partials.templatetags.partials",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
# Served from where they lie, so that no start needs a collectstatic step.
WHITENOISE_USE_FINDERS = True

# A notice may quote a user's id, which must not reach the sessions table.
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"

LOGIN_URL = "sign-in"
MEMORYHUB_OIDC_ISSUER = env.secure_url("MEMORYHUB_OIDC_ISSUER")
MEMORYHUB_OIDC_CLIENT_ID = env.text("MEMORYHUB_OIDC_CLIENT_ID")
MEMORYHUB_OIDC_CLIENT_SECRET = env.text("MEMORYHUB_OIDC_CLIENT_SECRET")
env.all_or_none(
    "MEMORYHUB_OIDC_ISSUER", "MEMORYHUB_OIDC_CLIENT_ID", "MEMORYHUB_OIDC_CLIENT_SECRET"
)
MEMORYHUB_PASSWORDS = env.flag("MEMORYHUB_PASSWORDS", default=True)
if not MEMORYHUB_PASSWORDS and not MEMORYHUB_OIDC_ISSUER:
    raise env.refuse("MEMORYHUB_PASSWORDS", "on unless MEMORYHUB_OIDC_ISSUER is set")
BACKEND_WITH_PASSWORD = "django.contrib.auth.backends.ModelBackend"
BACKEND_WITHOUT_PASSWORD = "memoryhub.accounts.backends.WithoutPassword"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    BACKEND_WITHOUT_PASSWORD,
]
if MEMORYHUB_PASSWORDS:
    AUTHENTICATION_BACKENDS.append(BACKEND_WITH_PASSWORD)
SESSION_COOKIE_AGE = 3600 * env.number("MEMORYHUB_SESSION_HOURS", 336, maximum=8760)
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# Every port of a host shares cookies, so Django's names would clash with other apps'.
SESSION_COOKIE_NAME = "memoryhub-staff"
CSRF_COOKIE_NAME = "memoryhub-csrf"
CSRF_FAILURE_VIEW = "memoryhub.dashboard.shared.errors.stale_form"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "memoryhub.server.proxies.client_address"
AXES_USERNAME_CALLABLE = "memoryhub.accounts.backends.name_to_lock"
# The fields, beside the password, that are left out of the record of an attempt.
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "unsent"]
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "shared/accounts/locked.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False

DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES

# There are more threads than connections, so a thread waits for one to come free.
REDIS_POOL = {"max_connections": 100, "timeout": 20}

CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    },
    "history": {
        "BACKEND": "django_redis.cache.RedisCache",
        "LOCATION": REDIS_URL,
        # By default django-redis pickles, expires after 300 seconds and adds a prefix.
        "TIMEOUT": None,
        "KEY_FUNCTION": "memoryhub.stores.redis.plain_key",
        "OPTIONS": {
            "SERIALIZER": "django_redis.serializers.json.JSONSerializer",
            "SOCKET_CONNECT_TIMEOUT": 1,
            "SOCKET_TIMEOUT": 1,
            "CONNECTION_POOL_CLASS": "redis.BlockingConnectionPool",
            "CONNECTION_POOL_KWARGS": REDIS_POOL,
        },
    },
}

# Rate limits and soft locks. Processes that share a queue in Redis share these too.
if MEMORYHUB_QUEUE == "redis":
    CACHES["limits"] = dict(CACHES["history"])
else:
    CACHES["limits"] = dict(CACHES["default"])

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "memoryhub.api.authentication.KeyAuthentication"
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "memoryhub.api.schema.Schema",
    "EXCEPTION_HANDLER": "memoryhub.api.errors.handle_exception",
    "UNAUTHENTICATED_USER": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "MemoryHub API",
    "DESCRIPTION": (
        "Send `Authorization: Bearer KEY`. "
        "Ignore fields, events and statuses you don't know."
    ),
    "VERSION": __version__,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/logo.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "PREPROCESSING_HOOKS": ["memoryhub.api.schema.versioned_routes_only"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "memoryhub.core.logs.PrivateFormatter"},
        "json": {"()": "memoryhub.core.logs.JsonFormatter"},
    },
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": MEMORYHUB_LOG_FORMAT}
    },
    "root": {"handlers": ["console"], "level": "ERROR"},
    "loggers": {
        "memoryhub": {"level": "INFO"},
        # These quote paths, which hold ids. RequestMiddleware logs route patterns.
        "django": {"handlers": [], "level": "CRITICAL"},
        "psycopg": {"level": "ERROR"},
        "huggingface_hub": {"level": "CRITICAL"},
    },
}
