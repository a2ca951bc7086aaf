"""From Vega-Lite descriptions to pictures, by vl-convert in a process of its own.

Its JavaScript engine hangs in a forked child, and on any trouble aborts the process that it is in.
"""

import base64
import json
import re
import subprocess
import sys
from typing import Any

from vsa_bench.errors import VsaError

Spec = dict[str, Any]
SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"

_RESERVED_BYTES = 1 << 36
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_PROGRAM = """
import base64, json, sys
sys.path[:], name, inputs, options = json.load(sys.stdin)
import vl_convert
for each in inputs:
    made = getattr(vl_convert, name)(each, **options)
    print(base64.b64encode(made.encode() if isinstance(made, str) else made).decode())
"""


class CannotDraw(VsaError):
    """The renderer cannot run here. A report is then written without its figure files."""


def label(text: str) -> str:
    """A name as a picture can hold it."""
    return _NOT_IN_XML.sub(" ", text)


def check_address_space() -> None:
    if sys.platform != "win32":
        import resource

        if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] <= _RESERVED_BYTES:
            raise CannotDraw("the renderer reserves 64 GiB of addresses, and ulimit -v allows fewer")


def _converted(function: str, inputs: list[Any], **options: Any) -> list[bytes]:
    request = json.dumps((list(map(str, sys.path)), function, inputs, options)).encode()
    done = subprocess.run([sys.executable, "-P", "-c", _PROGRAM], input=request, capture_output=True)
    if done.returncode:
        said = re.search(r"(?m)^(# Fatal|\w*Error).*", done.stderr.decode(errors="replace"))
        raise CannotDraw(f"the renderer stopped with status {done.returncode}" + (f" ({said[0]})" if said else ""))
    return [base64.b64decode(line) for line in done.stdout.splitlines()]


def pictures(specs: list[Spec], kind: str = "svg", **options: Any) -> list[bytes]:
    """The contents of an SVG, PNG or PDF file for each description."""
    check_address_space()
    made = _converted(f"vegalite_to_{kind}", specs, allowed_base_urls=[], **options)
    return [each + b"\n" if kind == "svg" else each for each in made]


def script() -> str:
    """The JavaScript that gives a page ``vegaEmbed``. Making it needs no engine, and so no room for one."""
    return _converted("javascript_bundle", ["window.vegaEmbed = vegaEmbed;"])[0].decode()
