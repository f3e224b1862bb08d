"""A plant watches two simulated lines, each under a real daemon."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from benchmarks.waiting import until
from hw_sim.demo.demo import open_demo
from hw_sim.scenario import Scenario
from tests.plant.servers import prometheus

NAMES = ("north", "south")
PIECES = 20


@pytest.mark.slow
async def test_every_piece_is_heard_and_counted_through_a_broker_restart(broker, program, tmp_path):
    def results(name):
        return {each["id"]: each["number"] for each in broker.heard[f"sortd/{name}/pieces"]}

    async def feed_both():
        await asyncio.gather(*(demo.feed(PIECES) for demo in demos))

    broker.start()
    async with AsyncExitStack() as stack:
        demos = []
        for name in NAMES:
            line = {"name": name, "mqtt": {"host": "127.0.0.1", "port": broker.port}}
            scenario = Scenario(
                product="slab", frame=(320, 240), method="rgb-mean", rate_per_s=10, line=line
            )
            demos.append(await stack.enter_async_context(open_demo(scenario, tmp_path / name)))
        ports = [demo.line.scenario.sortd_port for demo in demos]
        query = stack.enter_context(prometheus(program("prometheus"), tmp_path, ports))

        async def prometheus_shows(expression, value):
            expected = dict.fromkeys(NAMES, value)
            await asyncio.to_thread(until, lambda: query(expression) == expected, 60)

        await feed_both()
        await asyncio.to_thread(broker.stop)
        await feed_both()
        await prometheus_shows('ALERTS{alertname="SortdWarningStands", alarm="broker-down"}', 1)
        assert all(len(results(name)) <= PIECES for name in NAMES)
        await asyncio.to_thread(broker.start)
        await prometheus_shows("sum by (line) (sortd_pieces_total)", 2 * PIECES)
        await prometheus_shows('sortd_alarm_active{alarm="broker-down"}', 0)
        await asyncio.to_thread(until, lambda: all(len(results(n)) == 2 * PIECES for n in NAMES))
        for demo in demos:
            assert (await demo.result())["misrouted"] == 0
    for name in NAMES:
        assert list(results(name).values()) == list(range(1, 2 * PIECES + 1))
    assert not results("north").keys() & results("south").keys()
    until(lambda: not any(broker.heard[f"sortd/{name}/state"][-1]["online"] for name in NAMES))
