"""The `stroke-eit` command. A subcommand's module loads only when it runs, so `--help` is quick."""

import atexit
import errno
import gc
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import current_thread, main_thread

import click

from stroke_eit.errors import StrokeEitError, install_command

# Our matrices are small, and on a busy machine BLAS threads that wait for each other cost seconds.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# At exit Python would search all that was imported for garbage, which takes a fifth of a short command.
atexit.register(gc.freeze)

COMMANDS = {
    "demo": "Stream simulated cases through a serial port to the daemon.",
    "classify": "Give a verdict for each recording.",
    "serve": "Run the daemon: frames in, verdicts out.",
    "emulate": "Act as a front end on a pseudo-terminal.",
    "record": "Save a front end's frames to a file.",
    "convert": "Write a recording in another format.",
    "inspect": "Describe a recording.",
    "plot": "Draw a recording's picture and VHED profiles.",
    "monitor": "Follow a long recording, and report each alarm.",
    "reconstruct": "Make a 3D picture of the change since a baseline.",
    "anatomy": "Prepare a patient's labelled volume for monitor and reconstruct.",
    "simulate": "Write a recording of a simulated head.",
    "design": "Compare devices by the smallest bleed that each could see.",
    "exams": "List, replay, export and delete stored exams.",
    "pair": "Show the QR code that pairs a phone with this device.",
    "doctor": "Check ports, permissions, profile, model and cache.",
    "models": "List, install and roll back model bundles.",
    "train": "Simulate, train and calibrate a model.",
    "export": "Write a trained model as a checked ONNX and TFLite bundle.",
    "evaluate": "Score a model on your labelled recordings.",
    "calibrate": "Set a model's thresholds from your labelled recordings.",
    "finetune": "Train a model further on your labelled recordings.",
    "features": "Write the features of your labelled recordings.",
    "pack": "Make a calibrated bundle of your own ONNX network.",
    "reproduce": "Regenerate the two EIT papers' tables, with our model beside theirs.",
    "companion": "Train and run the EEG, carotid ultrasound and CT classifiers.",
}
EXTRAS = {
    "simulate": "skfem meshio",
    "train": "torch sklearn ai_edge_quantizer ai_edge_litert onnx litert_torch distributed",
    "companions": "edfio skl2onnx pydicom gdcm skimage curvelets huggingface_hub safetensors transformers",
}
EXTRA_OF_COMMAND = {"companion": "companions"} | dict.fromkeys(
    ["train", "export", "finetune", "reproduce"], "train"
)


class Refusal(click.ClickException):
    exit_code = 2


class LateGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        gc.disable()  # imports make many objects, and little garbage
        try:
            return import_module(f"stroke_eit.commands.{cmd_name}").command
        finally:
            gc.enable()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            with _ending_on_sigterm():
                return super().invoke(ctx)
        except StrokeEitError as error:
            raise Refusal(str(error)) from error
        except ModuleNotFoundError as error:
            if not (extras := [extra for extra, modules in EXTRAS.items() if error.name in modules.split()]):
                raise
            extra = EXTRA_OF_COMMAND.get(str(ctx.invoked_subcommand), extras[0])
            raise Refusal(f"this command needs {error.name}: run  {install_command(extra)}") from error
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            # Python would try the standard output again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            raise Refusal(f"cannot write {error.filename or 'the output'}: {error.strerror}") from error


@contextmanager
def _ending_on_sigterm() -> Iterator[None]:
    """As an exception, so that no unfinished file is left behind."""

    def end(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    before = signal.signal(signal.SIGTERM, end) if current_thread() is main_thread() else None
    try:
        yield
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)


@click.group(cls=LateGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stroke-eit")
def main() -> None:
    """Tell a brain bleed from ischemia with electrical impedance tomography. Research use only."""
