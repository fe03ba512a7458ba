"""Follow two simulated hours of drift and movement. After the first, a bleed grows to 30 mL in 40 minutes."""

import stroke_eit

ONSET_HOURS = 1.0

night = stroke_eit.simulate(head=3, hours=2, bleed=(30, (-35, 10, 15)), onset_hours=ONSET_HOURS)
events = stroke_eit.monitor(night)  # a file's path will do as well

alarms = [event for event in events if event.event == "alarm"]
for alarm in alarms:
    minutes = alarm.seconds / 60 - 60 * ONSET_HOURS
    print(f"{alarm.cause}: {minutes:.0f} min after the onset, {alarm.volume_ml} mL at {alarm.position_mm} mm")

estimates = [event for event in events if event.event == "estimate"]
print(f"At the end: {estimates[-1].volume_ml} mL")
