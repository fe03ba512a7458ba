"""An exam as a page to hand to a colleague."""

from markupsafe import Markup

from stroke_eit.edge.drawing.svg import TEMPLATES
from stroke_eit.edge.reports.chart import chart
from stroke_eit.edge.reports.findings import Episode, findings
from stroke_eit.edge.reports.pictures import Pictures
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Exam
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.wording import wording
from stroke_eit.errors import StrokeEitError

PICTURES = 4
"""So many findings get a picture: bleeds first, and the largest of them."""
UNLISTED = ("alarm", "acknowledged", "estimate", "movement")
INK = "#3d4757"


def report(store: Store, exam: Exam, loaded: Classifier | None = None) -> str:
    folder, pictures = store.folder(exam.id), Pictures(store, exam, loaded)
    events, points = sorted(folder.events, key=lambda event: event.seconds), list(folder.trend)
    found = findings(list(folder.events))
    pictured = sorted(found, key=_weight)[-PICTURES:]
    acknowledged = {event.alarm: event.seconds for event in events if event.event == "acknowledged"}
    last = next(iter(folder.entries.latest(1)), None)
    smallest = sorted(point.smallest_ml for point in points if point.smallest_ml and not point.cause)
    end = max([exam.seconds, *(event.seconds for event in events if event.event == "alarm")])

    def time(seconds: float) -> str:
        moment = exam.time(seconds)
        return moment.strftime("%H:%M:%S" if moment.date() == exam.time().date() else "%d %b %H:%M:%S")

    def picture(seconds: float) -> str:
        try:
            return Markup(pictures.at(seconds) or "")
        except StrokeEitError:
            return "No picture: its frames or its model cannot be read."

    scanned = last if last and last.kind == "scan" else None
    return TEMPLATES.get_template("report.html").render(
        exam=exam,
        time=time,
        findings=[(each, picture(each.largest_seconds) if each in pictured else "") for each in found],
        scan=scanned and (scanned, wording(scanned.verdict), "" if found else picture(scanned.seconds)),
        monitored=bool(points),
        smallest_ml=smallest and smallest[len(smallest) // 2],
        trend=Markup(chart(exam, points, events, end, (680, 200), INK)) if points else "",
        alarms=[(event, acknowledged.get(event.alarm)) for event in events if event.event == "alarm"],
        movements=sum(event.event == "movement" for event in events),
        others=[event for event in events if event.event not in UNLISTED],
    )


def _weight(episode: Episode) -> tuple[bool, float]:
    return episode.cause == "bleed", episode.volume_ml or 0.0
