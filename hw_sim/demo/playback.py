"""Plays a recording to a real sortd. Nobody knows what is truly on it, so this only counts."""

import asyncio
from collections import Counter
from typing import Any

from hw_sim.demo.demo import Demo
from hw_sim.supply.recording import Recording

TOO_SLOW = ("late", "overload", "no-frame", "queue-full")
LAST_RECORDS_S = 1.5


async def play(demo: Demo, recording: Recording) -> dict[str, Any]:
    world, scorer = demo.line.world, demo.scorer
    geometry, outcomes = world.geometry, Counter[str]()
    scorer.records.listeners.append(lambda record: outcomes.update([record.outcome]))
    await demo.until(lambda: world.feeder.running)
    recording.starts_mm, gaps = world.belt.travel.value, scorer.records.gaps_shown
    length_mm = recording.length_mm(geometry)
    ends_mm = recording.starts_mm + length_mm + geometry.end_mm
    await demo.until(
        lambda: world.belt.travel.value > ends_mm, 10 * ends_mm / geometry.speed_mm_per_s
    )
    await asyncio.sleep(LAST_RECORDS_S)
    running = await demo.how_it_ran()
    await scorer.records.read()
    records, gaps = outcomes.total(), scorer.records.gaps_shown - gaps
    late = sum(scorer.reasons[reason] for reason in TOO_SLOW)
    rules = (
        (late, f"{late} pieces were not judged in time"),
        (gaps, f"the records have {gaps} gaps"),
        (not records, "sortd recorded no piece"),
    )
    return running | {
        "records": records,
        "fired": outcomes["fired"],
        "firings": sum(valve.firings for valve in world.gates.each),
        "late": late,
        "gaps": gaps,
        "rate_per_s": round(records * geometry.speed_mm_per_s / length_mm, 1),
        "reasons": dict(scorer.reasons.most_common()),
        "failures": [why for broken, why in rules if broken],
        "findings": [],
    }
