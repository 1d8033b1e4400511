"""Images for tests, and the content parts that carry them."""

import base64
import random
import struct
import zlib


def _chunk(kind, data):
    body = kind + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))


def png(width, height, seed=0):
    """A real PNG of noise, which takes about three bytes a pixel."""
    noise = random.Random(seed)
    rows = b"".join(b"\0" + noise.randbytes(3 * width) for _ in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows, 0)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(_chunk(*chunk) for chunk in chunks)


def photo(size=3000, seed=0):
    """Exactly so many bytes, which begin as a JPEG does."""
    return b"\xff\xd8\xff\xe0" + random.Random(seed).randbytes(size - 4)


PIXEL = png(1, 1)


def encoded(data):
    return base64.b64encode(data).decode()


def data_url(data, media_type="image/jpeg"):
    return f"data:{media_type};base64,{encoded(data)}"


def image_url(data, media_type="image/jpeg"):
    return {"type": "image_url", "image_url": {"url": data_url(data, media_type)}}


def input_image(data):
    return {"type": "input_image", "image_url": data_url(data), "detail": "auto"}


def anthropic_image(data):
    source = {"type": "base64", "media_type": "image/jpeg", "data": encoded(data)}
    return {"type": "image", "source": source}


FORMS = [image_url, input_image, anthropic_image]


def showing(*parts, text="What is this?"):
    """A user's message with these image parts."""
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts]}
