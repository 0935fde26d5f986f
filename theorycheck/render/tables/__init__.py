"""Each result as tables, described once for HTML, LaTeX and Markdown."""
