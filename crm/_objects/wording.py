"""Lay out labelled lines and tables, as text for a terminal and as HTML for a notebook."""

import textwrap
from html import escape
from typing import TypeAlias

Line: TypeAlias = tuple[str, str]

_GLUE = "\N{NO-BREAK SPACE}"
_CELL = 'style="text-align: left; vertical-align: top; padding: 0.2em 0.6em"'


def unbroken(phrase: str) -> str:
    """Keep a phrase on one line, because scripts search the output for it."""
    return phrase.replace(" ", _GLUE)


def plain_lines(lines: list[Line]) -> str:
    wrapper = textwrap.TextWrapper(88, subsequent_indent=" " * 11, break_on_hyphens=False)
    wrapped = (wrapper.fill(f"{label + ':':11}{text}") for label, text in lines)
    return "\n".join(wrapped).replace(_GLUE, " ")


def plain_table(rows: list[list[str]]) -> str:
    # A line break or an escape code in a label must not disturb the terminal.
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def html_lines(lines: list[Line]) -> str:
    return _html([_cell("th", label) + _cell("td", text) for label, text in lines])


def html_table(rows: list[list[str]]) -> str:
    return _html(
        ["".join(_cell("td" if i else "th", c) for c in row) for i, row in enumerate(rows)]
    )


def _cell(tag: str, text: str) -> str:
    return f"<{tag} {_CELL}>{escape(text.replace(_GLUE, ' '))}</{tag}>"


def _html(rows: list[str]) -> str:
    # These classes keep MathJax from reading a dollar sign in a label as the start of a formula.
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'
