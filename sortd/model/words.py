"""The words that the page and the printed reports show for the codes of the API and the records."""

from sortd.model.alarms import Alarm
from sortd.model.reasons import Fate, Reason

WORDS = {
    "reasons": {reason.value: reason.label for reason in Reason},
    "alarms": {alarm.value: alarm.value.replace("-", " ").capitalize() for alarm in Alarm},
    "fates": {
        Fate.SORTED: "Sorted",
        Fate.REJECTED: "Rejected",
        Fate.CROWDED: "Crowded",
        Fate.UNSORTED: "Missed",
        Fate.UNKNOWN: "Fate unknown",
        Fate.TEACHING: "Fed for teaching",
    },
    "gaps": {
        **{reason.value: reason.label for reason in Reason},  # for wide belt that was not judged
        "crash": "sortd crashed, or lost its power",
        "service-down": "The service process was restarted",
        "disk-full": "The disk was full",
        "damaged-records": "The records' file was damaged",
        "triggers-lost": "The controller could not report every piece",
        "controller-restarted": "The controller restarted",
    },
    "default_lane": "End of belt",
    "escaped": "may have reached the product without earning it.",
    "answered": "The PLC works the gates and does not report them, so lanes are as sortd answered.",
}
