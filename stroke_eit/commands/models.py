from pathlib import Path

import click

from stroke_eit.edge.system import models, signing
from stroke_eit.edge.verdicts.bundle import SHIPPED, find_bundle, load_bundle
from stroke_eit.edge.verdicts.runtimes import RUNTIMES
from stroke_eit.errors import InputError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
keys_option = click.option(
    "--keys",
    type=click.Path(file_okay=False, path_type=Path),
    default=signing.default_keys,
    help="The folder of your key pair. Default: stroke-eit in your configuration folder.",
)


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List, sign, install and roll back model bundles."""
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@command.command("list")
def list_models() -> None:
    """Show the model that each name stands for."""
    for name in models.names():
        source = "shipped" if find_bundle(name).parent == SHIPPED else "installed"
        try:
            bundle = load_bundle(name)
            about = (
                f"{bundle.digest[:12]}  for a {bundle.manifest.purpose}: {', '.join(bundle.manifest.modes)}"
            )
        except InputError as error:
            about = str(error)
        click.echo(f"{name:<12} {source:<10} {about}")


@command.command()
@keys_option
def keygen(keys: Path) -> None:
    """Make the key pair that signs your models and system updates."""
    signing.make_keys(keys)
    click.echo(f"Keep {keys / signing.KEY} secret, and back it up.")
    click.echo(f"Copy {keys / signing.CERTIFICATE} to each device's boot partition.")


@command.command()
@click.argument("bundle", type=FILE)
@keys_option
def sign(bundle: Path, keys: Path) -> None:
    """Write BUNDLE.sig, which must travel with BUNDLE."""
    load_bundle(bundle)
    click.echo(signing.sign(bundle, keys))


@command.command()
@click.argument("bundle", type=FILE)
@click.option(
    "--certificate",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="STROKE_EIT_CERTIFICATE",
    default=lambda: signing.default_keys() / signing.CERTIFICATE,
    help="The signer to trust. Default: the device's, or your own.",
)
@click.option(
    "--runtime", type=click.Choice(list(RUNTIMES)), default="onnxruntime", help="Runs the self-test."
)
def install(bundle: Path, certificate: Path, runtime: str) -> None:
    """Check BUNDLE's signature, run its self-test, and install it."""
    name = models.install(bundle, certificate, runtime).manifest.name
    click.echo(f"Installed the model {name}. A running daemon keeps its model until it restarts.")


@command.command()
@click.argument("name")
def rollback(name: str) -> None:
    """Undo the last install of the model NAME."""
    models.roll_back(name.lower())
    click.echo(f"Rolled back the model {name}. A running daemon keeps its model until it restarts.")
