"""Whole LaTeX documents around a piece of output. They need only the base of LaTeX, TikZ and booktabs."""

from theorycheck.render.draw.tikz import PREAMBLE
from theorycheck.render.tables import typeset


def article(prose: str, packages: str = r"\usepackage{amsmath}") -> str:
    preamble = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", packages]
    return "\n".join([*preamble, r"\begin{document}", prose, "\\end{document}\n"])


def table_page(tables: str) -> str:
    return article(tables, typeset.PREAMBLE)


def formula_page(formula: str) -> str:
    return picture_page(f"$\\displaystyle\n{formula}\n$")


def picture_page(picture: str) -> str:
    """A page cut to its content, without the `standalone` class, which a small TeX lacks."""
    return "\n".join(
        [
            r"\documentclass{article}",
            *PREAMBLE,
            r"\newsavebox{\content}",
            r"\begin{document}",
            r"\begin{lrbox}{\content}",
            picture,
            r"\end{lrbox}",
            r"\ifdefined\pdfpagewidth\else\let\pdfpagewidth\pagewidth\let\pdfpageheight\pageheight\fi",
            r"\pdfpagewidth=\dimexpr\wd\content+8pt\relax",
            r"\pdfpageheight=\dimexpr\ht\content+\dp\content+8pt\relax",
            r"\hoffset=\dimexpr4pt-1in\relax \voffset=\hoffset",
            r"\shipout\box\content",
            "\\end{document}\n",
        ]
    )
