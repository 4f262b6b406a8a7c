"""The table in which reports are printed."""

from collections.abc import Sequence
from typing import Any


class Table:
    def __init__(self, table_heads: Sequence[str]) -> None:
        self.table_heads = list(table_heads)
        self.data: list[list[str]] = []

    def add_row(self, row_str: Sequence[Any]) -> None:
        self.data.append([str(cell) for cell in row_str])

    def print_table(self) -> None:
        rows = [self.table_heads, *self.data]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        head, *body = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        rule = "-" * (sum(widths) + 2 * len(widths) - 2)
        print(rule, head, rule, *body, rule, sep="\n")
