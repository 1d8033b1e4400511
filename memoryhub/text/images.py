"""Finds the images in chat messages, and swaps their data for references and back.

A reference takes the place of the base64 alone, so a part keeps its form, and one that
is rewritten for another protocol keeps its reference.
"""

import binascii
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

# The types of part that have an `image_url`.
URL_PARTS = ("image_url", "input_image", "computer_screenshot")
DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
REFERENCE = re.compile(
    r"memoryhub-image:(?P<digest>[0-9a-f]{64}):(?P<size>[0-9]{1,10}):(?P<format>[a-z]*)"
)
# How each format's files begin. A browser runs nothing in any of these.
SIGNATURES = {
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "avif": re.compile(rb"....ftypavi[fs]", re.DOTALL),
}
SIGNATURE_CHARACTERS = 16
CONTAINERS = (dict, list)
GONE = "[An image was here. It has been deleted.]"


def decoded(data: str) -> bytes:
    """The bytes of base64 in either alphabet, padded or not. Empty if it is broken."""
    standard = data.replace("-", "+").replace("_", "/")
    try:
        return binascii.a2b_base64(standard + "==")
    except ValueError:
        return b""


@dataclass(frozen=True)
class ImagePart:
    """A content part that holds an image, a reference to one, or an address."""

    part: Json
    # The keys that lead from the part to `text`.
    path: tuple[str, ...]
    text: str
    # Where the base64, or its reference, begins in `text`. None for an address.
    start: int | None

    @property
    def address(self) -> str:
        return self.text if self.start is None else ""

    @property
    def data(self) -> str:
        return "" if self.start is None else self.text[self.start :]

    @property
    def _reference(self) -> re.Match[str] | None:
        if self.start is None:
            return None
        return REFERENCE.fullmatch(self.text, self.start)

    @property
    def digest(self) -> str:
        """Empty unless the part holds a reference."""
        return self._reference["digest"] if self._reference else ""

    @property
    def size(self) -> int:
        """The image's size in bytes. An address has none."""
        if self.start is None:
            return 0
        if self._reference:
            return int(self._reference["size"])
        padding = self.text[-2:].count("=")
        return (len(self.text) - self.start - padding) * 3 // 4

    @property
    def format(self) -> str:
        """A key of SIGNATURES, or empty. The bytes decide, whatever the part claims."""
        if self.start is None:
            return ""
        if self._reference:
            return self._reference["format"]
        opening = decoded(self.text[self.start : self.start + SIGNATURE_CHARACTERS])
        for name, signature in SIGNATURES.items():
            if signature.match(opening):
                return name
        return ""

    @property
    def is_low_detail(self) -> bool:
        holder = self.part[self.path[0]] if len(self.path) > 1 else self.part
        return holder.get("detail") == "low"

    def holding(self, data: str) -> Json:
        """A copy of the part, with this in place of its base64 or its reference."""
        text = self.text[: self.start] + data
        if len(self.path) == 1:
            return self.part | {self.path[0]: text}
        outer, inner = self.path
        return self.part | {outer: self.part[outer] | {inner: text}}


def _at_url(part: Json, path: tuple[str, ...], url: Any) -> ImagePart:
    if not isinstance(url, str):
        # Such as an image that a `file_id` names.
        return ImagePart(part, path, "", None)
    header = DATA_URL.match(url)
    return ImagePart(part, path, url, header.end() if header else None)


def image_part(part: Json) -> ImagePart | None:
    """Reads OpenAI's two kinds of image part, Vercel's and Anthropic's."""
    if "type" not in part:
        return None
    if part.get("type") in URL_PARTS:
        url = part.get("image_url")
        if isinstance(url, dict):
            return _at_url(part, ("image_url", "url"), url.get("url"))
        return _at_url(part, ("image_url",), url)
    if part.get("type") == "file" and str(part.get("mediaType")).startswith("image"):
        return _at_url(part, ("url",), part.get("url"))
    source = part.get("source")
    if part.get("type") != "image" or not isinstance(source, dict):
        return None
    if isinstance(source.get("data"), str):
        return ImagePart(part, ("source", "data"), source["data"], 0)
    return _at_url(part, ("source", "url"), source.get("url"))


def is_flat(fields: Json) -> bool:
    """Whether an object is no part and holds none, so that it can't have an image."""
    for value in fields.values():
        if isinstance(value, CONTAINERS):
            return False
    return "type" not in fields


def images_in(value: Any) -> Iterator[ImagePart]:
    """Every image in a JSON value, at any depth, since tools' results hold them too."""
    if isinstance(value, list):
        for item in value:
            yield from images_in(item)
    elif isinstance(value, dict):
        if image := image_part(value):
            yield image
        else:
            for item in value.values():
                if not isinstance(item, str):
                    yield from images_in(item)


def replace_images(value: Any, replace: Callable[[ImagePart], Json]) -> Any:
    """A copy of a JSON value, with what `replace` gives for each image part."""
    if isinstance(value, list):
        return [replace_images(item, replace) for item in value]
    if not isinstance(value, dict):
        return value
    if image := image_part(value):
        return replace(image)
    return {key: replace_images(item, replace) for key, item in value.items()}


def note(text: str) -> Json:
    """A part to stand where an image stood."""
    return {"type": "text", "text": text}


def image_bytes(value: Any) -> int:
    return sum(image.size for image in images_in(value))


def digests_in(value: Any) -> set[str]:
    return {image.digest for image in images_in(value) if image.digest}


def is_reference(text: str) -> bool:
    """Whether the text is a reference, alone or in a data URL."""
    header = DATA_URL.match(text)
    return bool(REFERENCE.fullmatch(text, header.end() if header else 0))


def without_data(value: Any) -> Any:
    """What is left of a value, to measure it as text, if its images are emptied."""
    return replace_images(
        value, lambda image: image.part if image.start is None else image.holding("")
    )


def with_references(value: Any) -> tuple[Any, dict[str, str]]:
    """The value with references for its images, and each one's base64 by its digest."""
    data_by_digest = {}

    def refer(image: ImagePart) -> Json:
        if image.start is None or image.digest:
            return image.part
        data = image.data
        # Not keyed, so that a recorded prompt's references hold in any installation.
        digest = hashlib.sha256(data.encode()).hexdigest()
        data_by_digest[digest] = data
        return image.holding(f"memoryhub-image:{digest}:{image.size}:{image.format}")

    return replace_images(value, refer), data_by_digest


def with_data(value: Any, data_by_digest: Mapping[str, str]) -> Any:
    """Undoes `with_references`. An image that is gone becomes a note."""

    def fill(image: ImagePart) -> Json:
        if not image.digest:
            return image.part
        if image.digest not in data_by_digest:
            return note(GONE)
        return image.holding(data_by_digest[image.digest])

    return replace_images(value, fill)
