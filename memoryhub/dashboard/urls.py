"""The addresses outside any project, and the way into each group of screens."""

from django.contrib.auth.views import LogoutView
from django.urls import include, path, re_path, register_converter
from django.urls.converters import IntConverter

from memoryhub.dashboard.admin.site import site
from memoryhub.dashboard.shared import accounts, single_sign_on


class RowNumber(IntConverter):
    """A primary key, short enough that no database overflows on it."""

    regex = "[0-9]{1,15}"


register_converter(RowNumber, "pk")

urlpatterns = [
    path("", accounts.home, name="home"),
    re_path(r"^dashboard/?$", accounts.home, name="to-dashboard"),
    re_path(
        r"^playground/?$",
        accounts.home,
        {"screen_name": "playground"},
        name="to-playground",
    ),
    path("sign-in", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-in/sso", single_sign_on.start, name="sso"),
    path("sign-in/sso/callback", single_sign_on.callback, name="sso-callback"),
    path("sign-in/sso/connect", single_sign_on.connect, name="sso-connect"),
    path("sign-out", LogoutView.as_view(next_page="sign-in"), name="sign-out"),
    path("password", accounts.password, name="password"),
    path("welcome/<slug:token>", accounts.welcome, name="welcome"),
    path("admin/", site.urls),
    path("p/<slug:project>/", include("memoryhub.dashboard.support.urls")),
    path("p/<slug:project>/", include("memoryhub.dashboard.quality.urls")),
    path("p/<slug:project>/", include("memoryhub.dashboard.workbench.urls")),
    path("p/<slug:project>/", include("memoryhub.dashboard.settings.urls")),
]
