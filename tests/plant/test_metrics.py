import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.service_rig import piece, verdict
from benchmarks.waiting import until
from sortd.model.alarms import Alarm
from tests.plant.servers import EXAMPLES

AWKWARD = 'dark "AA"\\ąž'


def samples(text, name):
    """By the values of its labels, other than the line's name."""
    return {
        tuple(value for key, value in sorted(sample.labels.items()) if key != "line"): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == name
    }


@pytest.fixture
def scraped(start):
    rig = start()
    rig.recipe()
    judged = verdict()
    rig.alarms.set(Alarm.LOW_AIR, True)
    rig.send(
        replace(piece(1, judged), commanded_s=judged.arrived_s + 0.004),
        piece(2, verdict(AWKWARD, "lane_2")),
        piece(3, verdict(None, None, "foreign")),
        piece(4, verdict(), "crowded"),
    )
    until(lambda: rig.get("/api/status")["totals"]["pieces"] == 4)
    until(lambda: rig.get("/api/status")["alarms"])
    rig.post("/api/batches", name="counters go on")
    return rig.http.get("/metrics").raise_for_status().text


def test_metrics_count_pieces_rejections_alarms_and_latency(scraped):
    assert samples(scraped, "sortd_lane_pieces_total").items() >= {
        (("light", "lane_1"), 1),
        ((AWKWARD, "lane_2"), 1),
        (("light", "default"), 1),
        (("", "default"), 1),
    }
    assert samples(scraped, "sortd_pieces_total")["sorted",] == 2
    assert samples(scraped, "sortd_rejections_total") == {("foreign",): 1, ("crowded",): 1}
    alarms = samples(scraped, "sortd_alarm_active")
    assert (alarms["low-air", "fault"], sum(alarms.values())) == (1, 1)
    assert samples(scraped, "sortd_healthy") == {(): 0}
    latency = samples(scraped, "sortd_command_latency_seconds_bucket")
    assert (latency["0.002",], latency["0.005",]) == (0, 1)
    assert samples(scraped, "sortd_vision_seconds_count") == {(): 4}


def test_metrics_pass_promtool_and_are_those_of_the_rules_and_the_manual(program, scraped):
    subprocess.run([program("promtool"), "check", "metrics"], input=scraped.encode(), check=True)
    served = set(re.findall(r"^# TYPE (sortd_\w+)(?<!_created) ", scraped, re.M))
    in_rules = re.findall(r"sortd_\w+", (EXAMPLES / "alerts.yml").read_text())
    assert {name.removesuffix("_bucket") for name in in_rules} <= served
    assert (
        set(re.findall(r"sortd_\w+", (EXAMPLES.parents[1] / "docs/plant.md").read_text())) == served
    )


def test_example_alerts_fire_when_they_should(program):
    promtool = program("promtool")
    subprocess.run([promtool, "check", "config", EXAMPLES / "prometheus.yml"], check=True)
    subprocess.run([promtool, "test", "rules", Path(__file__).with_name("alerts.yml")], check=True)
