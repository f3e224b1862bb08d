"""A batch's report as a page to print."""

from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, Template

from sortd.model.words import WORDS
from sortd.records.exports import pass_label, several_passes
from sortd.records.history import Row


def report_html(report: Row) -> str:
    return _template().render(
        report,
        words=WORDS,
        local_time=local_time,
        pass_label=pass_label,
        passes=several_passes(report),
    )


def local_time(wall_time: float) -> str:
    return datetime.fromtimestamp(wall_time).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


@cache
def _template() -> Template:
    pages = Environment(
        loader=PackageLoader("sortd.records", "."), autoescape=True, trim_blocks=True
    )
    return pages.get_template("report.html")
