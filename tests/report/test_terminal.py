"""Tables in a terminal or a log."""

import pytest

from fairtrial.report import terminal
from fairtrial.report.document import Table


@pytest.mark.parametrize(
    "environment",
    [{}, {"COLUMNS": "20", "FORCE_COLOR": "1"}, {"TERM": "dumb", "TTY_COMPATIBLE": "1"}],
)
def test_a_table_is_plain_aligned_text_in_any_terminal(monkeypatch, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    long = "word " * 60 + "end"
    rows = [["[red]a[/]", "0.50", ":smile:"], ["日本語", "10.00", long], ["cut", "1.00", ""]]

    lines = terminal.text([Table(["[b]Task", "Mean", "Note"], rows)], rows=2).splitlines()

    assert lines[:4] == [
        "[b]Task     Mean  Note",
        "---------  -----  " + "-" * len(long),
        "[red]a[/]   0.50  :smile:",
        "日本語     10.00  " + long,
    ]
    assert len(lines) == 5
    assert "1 more" in lines[4]
