"""An exam on one printable page."""

from datetime import UTC, datetime

from markupsafe import Markup

from stroke_eit.edge.drawing import look, svg
from stroke_eit.edge.imaging.picture import picture
from stroke_eit.edge.monitoring.trend import Trend
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Entry, Exam
from stroke_eit.edge.store.replay import Replay
from stroke_eit.edge.verdicts.verdict import URGENCY
from stroke_eit.edge.verdicts.wording import wording
from stroke_eit.errors import StrokeEitError


def report(store: Store, exam: Exam) -> str:
    """It leads with the last verdict, and sets the gravest beside it, so that no earlier bleed is lost."""
    trend = Trend()
    for entry in store.entries(exam.id):
        trend.add(entry.seconds, entry.verdict)
    gravest = max(exam.outcomes, key=URGENCY.index, default=None)
    shown = store.latest(exam.id, 1)
    if shown and shown[0].verdict.verdict != gravest:
        shown += store.latest(exam.id, 1, gravest)
    return svg.TEMPLATES.get_template("report.html").render(
        exam=exam,
        started=datetime.fromtimestamp(exam.started, UTC).astimezone(),
        shown=[(entry, wording(entry.verdict), _drawings(store, exam, entry)) for entry in shown],
        trend=len(trend.points) > 1 and Markup(svg.trend(trend.points)),
    )


def _drawings(store: Store, exam: Exam, entry: Entry) -> str:
    if entry.verdict.verdict == "bad_signal":
        return ""
    try:
        replay = Replay(store, exam)
        drawn = picture(replay.classifier.dn_matrix(replay.frames(entry), replay.baseline(entry.baseline)))
    except StrokeEitError as error:
        return f"No picture: {error}"
    shows = look(entry.verdict, replay.classifier.bundle)
    return Markup(svg.head(drawn, shows) + svg.profiles(drawn, shows))
