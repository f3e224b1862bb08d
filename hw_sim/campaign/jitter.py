"""How long things take on a PC that is not a real-time machine."""

from random import Random

DESCHEDULED_SHARE = 0.001
LONGEST_DESCHEDULED_S = 0.02


def jittered_s(usual_s: float, random: Random) -> float:
    time_s = usual_s * (0.5 + random.random())
    if random.random() < DESCHEDULED_SHARE:
        time_s += LONGEST_DESCHEDULED_S * random.random()
    return time_s
