"""Whether a new system may stay. The front end need not be plugged in for that."""

import time
from urllib.request import Request, urlopen

from stroke_eit.edge.home import home
from stroke_eit.edge.system.device import HTTP_PORT
from stroke_eit.edge.system.pairing import device_secret
from stroke_eit.edge.system.programs import run
from stroke_eit.errors import StrokeEitError

STEADY_SECONDS = 40  # longer than the daemon's watchdog


def check_daemon() -> None:
    """It has stayed up since its first start, and its page answers."""
    time.sleep(STEADY_SECONDS)
    state = run("systemctl", "show", "--property=ActiveState,NRestarts", "stroke-eit.service").split()
    if set(state) != {"ActiveState=active", "NRestarts=0"}:
        raise StrokeEitError(f"the daemon did not stay up: {', '.join(state)}")
    headers = {"Authorization": f"Bearer {device_secret(home())}"}
    urlopen(Request(f"http://127.0.0.1:{HTTP_PORT}/api/status", headers=headers), timeout=60).close()
