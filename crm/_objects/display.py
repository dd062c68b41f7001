"""Lay out labelled lines and tables, as text for a terminal and as HTML for a notebook."""

import textwrap
from html import escape
from typing import TypeAlias

Line: TypeAlias = tuple[str, str]

_WIDTH = 88
_LABEL_WIDTH = 11
_CELL_STYLE = "text-align: left; vertical-align: top; padding: 0.2em 0.6em"


def plain_lines(lines: list[Line]) -> str:
    indent = " " * _LABEL_WIDTH
    wrapper = textwrap.TextWrapper(_WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    return "\n".join(wrapper.fill(f"{label}:".ljust(_LABEL_WIDTH) + text) for label, text in lines)


def plain_table(rows: list[list[str]]) -> str:
    # A line break or an escape code in a label must not disturb the terminal.
    rows = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def html_lines(lines: list[Line]) -> str:
    return _html([_cells("th", [label]) + _cells("td", [text]) for label, text in lines])


def html_table(rows: list[list[str]]) -> str:
    header, *body = rows
    return _html([_cells("th", header)] + [_cells("td", row) for row in body])


def _cells(tag: str, texts: list[str]) -> str:
    return "".join(f'<{tag} style="{_CELL_STYLE}">{escape(text)}</{tag}>' for text in texts)


def _html(rows: list[str]) -> str:
    # These classes keep MathJax from reading a dollar sign in a label as the start of a formula.
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'
