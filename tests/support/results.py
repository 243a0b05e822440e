"""A log's results in a form that tests can compare."""

import json

import sparksleuth
from sparksleuth.report.build import build_report
from sparksleuth.report.json_format import to_json


def report_text(run):
    return to_json(build_report(sparksleuth.analyze(run)))


def report_of(run):
    return json.loads(report_text(run))
