"""Someone who follows a tutorial in the dashboard, going only by what pages show."""

import re
from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin
from xml.etree.ElementTree import TreeBuilder

from tests.clients import content_of

TAGS_WITHOUT_AN_END = {"br", "hr", "img", "input", "link", "meta"}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        if tag in TAGS_WITHOUT_AN_END:
            self.builder.end(tag)

    def handle_endtag(self, tag):
        if tag not in TAGS_WITHOUT_AN_END:
            self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)


def _parse(html):
    parser = _Parser()
    parser.feed(html)
    return parser.builder.close()


def _words(element):
    return " ".join("".join(element.itertext()).split())


def _value_of(field):
    """What a browser would send for a field. None if it would send nothing."""
    if field.tag == "textarea":
        return (field.text or "").removeprefix("\n")
    if field.tag == "select":
        options = field.findall(".//option[@selected]") or field.findall(".//option")
        return options[0].get("value")
    if field.get("type") != "checkbox":
        return field.get("value", "")
    if "checked" in field.attrib:
        return field.get("value", "on")
    return None


class Reader:
    """Notes each label that it meets, and types only what the tutorial says to."""

    def __init__(self, client, tutorial):
        self.client = client
        self.tutorial = tutorial.read_text()
        self.labels_met = set()
        self.address = "/"
        self._show(client.get(self.address, follow=True))

    @property
    def labels_in_bold(self):
        return set(re.findall(r"\*\*(.+?)\*\*", self.tutorial))

    def see(self, label):
        assert label in _words(self.page)
        self.labels_met.add(label)

    def text_of(self, element_id):
        return _words(self.page.find(f".//*[@id='{element_id}']"))

    def choose(self, label, beside=""):
        """Follows a link or presses a button: of several, the nearest to `beside`."""
        controls = [*self.page.iter("a"), *self.page.iter("button")]
        found = [one for one in controls if _words(one) == label]
        if not found:
            found = [one for one in controls if _words(one).startswith(label)]
        assert found, f"Nothing is called {label} in: {_words(self.page)}"
        control = min(found, key=lambda one: len(_words(self._around(one, beside))))
        self.labels_met.add(label)
        if control.tag == "a":
            address = urljoin(self.address, control.get("href"))
            self._show(self.client.get(address, follow=True))
        else:
            self._submit(control)

    def type(self, text, *, under):
        """Types into the last field that has this label."""
        labels = [one for one in self.page.iter("label") if _words(one) == under]
        assert labels, f"No field is called {under} in: {_words(self.page)}"
        self.labels_met.add(under)
        self._fill(self.page.find(f".//*[@id='{labels[-1].get('for')}']"), text)

    def type_into_box(self, text, *, name):
        """Types into a field that shows no label, by its name for screen readers."""
        field = self.page.find(f".//*[@aria-label='{name}']")
        self._fill(field, text)
        return field

    def search(self, text):
        self._submit(self.type_into_box(text, name="Search"))

    def _fill(self, field, text):
        assert f"`{text}`" in self.tutorial
        field.text = text
        field.set("value", text)

    def _ancestors(self, element):
        while element is not None:
            yield element
            element = self.parents.get(element)

    def _around(self, control, text):
        """The smallest part of the page that holds both the control and the text."""
        return next(one for one in self._ancestors(control) if text in _words(one))

    def _submit(self, control):
        form = next(one for one in self._ancestors(control) if one.tag == "form")
        values = []
        for field in form.iter():
            is_field = field.tag in ("input", "select", "textarea") or field is control
            if is_field and field.get("name") and _value_of(field) is not None:
                values.append((field.get("name"), _value_of(field)))
        address = urljoin(self.address, form.get("action", ""))
        if form.get("method") == "post":
            encoding = "application/x-www-form-urlencoded"
            answer = self.client.post(address, urlencode(values), encoding, follow=True)
        else:
            answer = self.client.get(
                urljoin(address, f"?{urlencode(values)}"), follow=True
            )
        self._show(answer)

    def _show(self, response):
        assert response.status_code == 200, content_of(response)
        if response.streaming:
            # A download, or a reply after which the playground's script redraws it.
            self.received = content_of(response)
            response = self.client.get(self.address)
        self.address = response.wsgi_request.get_full_path()
        self.page = _parse(response.text)
        self.parents = {child: one for one in self.page.iter() for child in one}
