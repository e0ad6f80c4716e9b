"""A report as one HTML file with plots, which needs no script and no server."""

import importlib.resources

import jinja2

from sthog.reports.charts import charts_of
from sthog.reports.model import Report
from sthog.reports.tables import shown

STYLE = importlib.resources.files("sthog.reports") / "page/report.css"  # the page's report has the same


def as_html(report: Report) -> str:
    loader = jinja2.PackageLoader("sthog.reports", "page")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.get_template("report.html").render(site=report.site or "sthog", charts=charts_of(report), shown=shown)
