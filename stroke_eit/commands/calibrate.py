from stroke_eit.export.tuning import recalibrated
from stroke_eit.tuning import tuning_command

command = tuning_command(recalibrated, "Set a model's thresholds from your own recordings.")
