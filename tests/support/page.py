"""Reading a report without a browser."""

import base64
import re
import zlib


def unpacked(path):
    """The page, followed by its episodes and then the search's words, which it holds compressed."""
    page = path.read_text("utf-8")
    packs = re.findall(r'<script type="application/zlib">(.*?)</script>', page)
    return "\n".join([page, *(zlib.decompress(base64.b64decode(pack)).decode() for pack in packs)])
