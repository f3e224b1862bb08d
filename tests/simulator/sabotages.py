"""Ways to break or mislead a real sortd. Each of its processes runs one of these as it starts."""

import os
import sys
from itertools import count
from pathlib import Path


def rotate_the_lanes():
    """`sortd classify` is as wrong as the line, so only the true classes can show it."""
    from sortd.settings.recipe import Recipe

    routes = Recipe.routes

    def rotated(*arguments):
        names, lanes = zip(*routes(*arguments).items(), strict=True)
        return dict(zip(names, lanes[1:] + lanes[:1], strict=True))

    Recipe.routes = rotated


def neither_fire_nor_record():
    from dataclasses import replace

    from sortd.tracking.gates.tracker import GateTracker

    block, records = GateTracker.block, GateTracker.records
    GateTracker.block = lambda tracker: replace(block(tracker), commands=())
    GateTracker.records = lambda tracker: iter(list(records(tracker))[:0])


def repeat_one_verdict_in_20():
    """Only on the line, where the records then agree with the bins."""
    if "vision" not in sys.orig_argv:
        return
    from sortd.vision.sorter import Sorter

    judge_all, frames, before = Sorter.judge_all, count(1), []

    def stale(sorter, frame):
        scene = judge_all(sorter, frame)
        fresh = [each for each in scene.judgements if each.lane]
        if before and next(frames) % 20 == 0:
            repeated = [before[0]._replace(piece=each.piece) for each in scene.judgements]
            scene = scene._replace(judgements=repeated)
        before[:] = fresh
        return scene

    Sorter.judge_all = stale


def trust_unsure_verdicts():
    """Only on the line. Most such pieces then land in their true lane, which they did not earn."""
    if "vision" not in sys.orig_argv:
        return
    from sortd.vision.decide.lanes import LanePlan

    decide_all, lanes = LanePlan.decide_all, {}

    def trusting(plan, scored):
        decisions = decide_all(plan, scored)
        lanes.update((each.best, each) for each in decisions if not each.reason)
        return [lanes.get(each.best, each) for each in decisions]

    LanePlan.decide_all = trusting


def claim_a_spare_core():
    """Vision also lists how many pieces of each picture the second core judged."""
    if "vision" not in sys.orig_argv:
        return
    from sortd.daemon.vision import second_core

    judgements = second_core.SecondCore.judgements

    def listed(core):
        judged = judgements(core)
        with Path(os.environ["SECOND_CORE_COUNTS"]).open("a") as counts:
            print(len(judged or ()), file=counts)
        return judged

    second_core.CORES_FOR_THE_REST, second_core.SecondCore.judgements = 0, listed
