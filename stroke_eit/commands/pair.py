from io import StringIO
from pathlib import Path

import click

from stroke_eit import atomic
from stroke_eit.edge.home import home
from stroke_eit.edge.system.pairing import Address, device_secret, pairing_url
from stroke_eit.options import FILE


@click.command()
@click.argument("address", type=Address.parse, metavar="HOST:PORT")
@click.option("--out", type=FILE, help="Also save the code, as a new .png or .svg file.")
def command(address: Address, out: Path | None) -> None:
    """Show the link and QR code that let a phone use the page at HOST:PORT. Keep both private."""
    kind = out.suffix.lower() if out else None
    if kind not in (None, ".png", ".svg"):
        raise click.BadParameter("the name must end in .png or .svg", param_hint="--out")
    url = pairing_url(*address, device_secret(home()))
    click.echo(qr_code(url))
    if out and kind:
        import segno

        with atomic.whole_file(out, private=True, replace=False) as file:
            segno.make_qr(url).save(file, kind=kind[1:], scale=8, light="white")


def qr_code(url: str) -> str:
    """The link, then its code in block characters."""
    import segno

    segno.make_qr(url).terminal(text := StringIO(), compact=True)
    return f"{url}\n{text.getvalue()}"
