from stroke_eit.export.tuning import finetuned
from stroke_eit.tuning import tuning_command

command = tuning_command(
    finetuned, "Train a model further on your own recordings, and set its thresholds again."
)
