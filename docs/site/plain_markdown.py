"""Gives Sphinx what it needs from pages that stay plain Markdown, so that they read well in the repository too."""

import re
from pathlib import Path

from sphinx.application import Sphinx


def navigation(home: str) -> str:
    """A group in the sidebar for each section of the home page, with the links that start its list items."""
    groups = ""
    for heading, body in re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", home, re.MULTILINE | re.DOTALL):
        if links := re.findall(r"^- \[(.+?)\]\((.+?)\.md\)", body, re.MULTILINE):
            entries = "".join(f"{title} <{page}>\n" for title, page in links)
            groups += f"\n```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{entries}```\n"
    return groups


def adapt(app: Sphinx, name: str, source: list[str]) -> None:
    folder = Path(app.srcdir, name).parent

    def to_readme(link: re.Match[str]) -> str:
        return f"]({link[1]}/README.md)" if (folder / link[1] / "README.md").is_file() else link[0]

    text = re.sub(r"\]\(([\w./-]+)\)", to_readme, source[0])
    text = re.sub(r'^```(\w+) title="(.+)"$', r"```{code-block} \1\n:caption: \2", text, flags=re.MULTILINE)
    # The home page lists the folders' own pages, and each of those lists what is in its folder.
    if name == app.config.root_doc or Path(name).name == "README" and name != "README":
        text += navigation(text)
    source[0] = text


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", adapt)
    return {"parallel_read_safe": True}
