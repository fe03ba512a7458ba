"""`stroke-eit companion VERB KIND`. A companion loads only when it is named, and brings its own options."""

from importlib import import_module

import click

KINDS = {
    "eeg": "EEG recordings: EDF, EDF+, BDF, MATLAB or text.",
    "carotid": "Ultrasound pictures: PNG, JPEG or DICOM.",
    "ct": "CT volumes: DICOM, NIfTI or slice pictures.",
}
VERBS = {
    "evaluate": "Cross-validate every model on your labelled cases.",
    "train": "Train a model on your labelled cases, and export it.",
    "predict": "Classify each case with a trained model.",
    "measure": "Print the measures that need no model.",
    "plot": "Draw a case.",
    "stream": "Run the EEG seizure network on samples as they arrive.",
}


class Verb(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return ["eeg"] if self.name == "stream" else list(KINDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (kind := cmd_name.lower()) not in self.list_commands(ctx):
            return None
        companion = import_module(f"stroke_eit.companions.{kind}").COMPANION
        return import_module(f"{__name__}.{self.name}").command(companion)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Kinds"):
            formatter.write_dl([(kind, KINDS[kind]) for kind in self.list_commands(ctx)])


command = click.Group(
    help="Classifiers for the other tests around a stroke. None of them changes an EIT verdict.",
    commands=[Verb(name, help=text, subcommand_metavar="KIND [ARGS]...") for name, text in VERBS.items()],
)
