"""Forms as a browser without scripts reads and sends them."""

from html.parser import HTMLParser
from urllib.parse import urlencode

HTMX = {"HX-Request": "true"}


class Form:
    def __init__(self, client, action):
        self.client = client
        self.action = action
        self.values = {}

    def send(self, headers=None, **typed):
        return self.client.post(
            self.action,
            urlencode(self.values | typed, doseq=True),
            content_type="application/x-www-form-urlencoded",
            headers=headers,
        )


class _Reader(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.client = response.client
        self.path = response.wsgi_request.get_full_path()
        self.forms = []
        # The values of the form being read, and the names of its open fields.
        self.values = {}
        self.select = None
        self.textarea = None
        self.feed(response.text)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        if tag == "form":
            action = attrs.get("action") or attrs.get("hx-post") or self.path
            self.forms.append(Form(self.client, action))
            self.values = self.forms[-1].values
        elif tag == "input" and attrs.get("type") in ("checkbox", "radio"):
            if "checked" in attrs:
                self.values.setdefault(name, []).append(attrs.get("value", "on"))
        elif tag == "input" and name:
            self.values[name] = attrs.get("value", "")
        elif tag == "textarea":
            self.textarea = name
            self.values[name] = ""
        elif tag == "select":
            self.select = name
        elif tag == "option" and "selected" in attrs:
            self.values[self.select] = attrs["value"]
        elif tag == "option":
            self.values.setdefault(self.select, attrs["value"])

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.textarea = None


def form_in(response, field):
    """The first form of a page that has this field, or that posts to this ending."""
    return next(
        form
        for form in _Reader(response).forms
        if field in form.values or form.action.split("?")[0].endswith(f"/{field}")
    )
