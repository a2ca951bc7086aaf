"""Sphinx's settings. The source folder is the top of the repository, so a link works in the site as it does there."""

import sys
from pathlib import Path

import vsa_bench

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "vsa-bench"
release = vsa_bench.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "plain_markdown", "api_pages"]

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**.md", "examples/*/README.md", "reports/README.md", "reports/*/summary.md"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 4
smartquotes_action = "D"  # dashes alone, as between an argument and its meaning
highlight_language = "none"

default_role = "py:obj"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
toc_object_entries = False  # each page has a table of its calls, and these entries would double the time of a build

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_extra_path = ["index.html"]
html_copy_source = html_show_copyright = html_domain_indices = False
html_show_search_summary = False  # summaries are fetched, which a browser forbids in a page opened from a folder
