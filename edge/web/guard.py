"""Keeps out other sites, which could reach the device through the operator's browser, and strangers."""

import re
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stroke_eit.edge.system.pairing import Address, ip_address, is_loopback, own_names

COOKIE = "stroke_eit_secret"
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
WORDS = {
    401: ("Not paired", "Scan the device's pairing code with this phone's camera."),
    403: ("Wrong address", "Open this page from the device's pairing code."),
    404: ("Not found", "It may have been deleted."),
}
REFUSAL_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>stroke-eit</title>
<main style="font: 18px system-ui, sans-serif; margin: 2em"><h1>{headline}</h1><p>{advice}</p></main>"""
HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]+)?")


class Guard:
    def __init__(self, app: ASGIApp, address: Address, secret: str | None) -> None:
        """`secret` is None on loopback."""
        self.app, self.address, self.secret = app, address, secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self.app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return refusal(request, 403, "this device does not answer to that host name; use its address")
        # A link from elsewhere may open the page, and nothing else.
        link = (
            request.method == "GET" and path in ("/", "/pair") and headers.get("sec-fetch-dest") == "document"
        )
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not link
        if foreign or headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            return refusal(request, 403, "requests from other sites are refused")
        if self.secret is None:
            return None
        if path == "/pair":
            offered = request.query_params.get("secret", "")
        else:
            offered = headers.get("authorization", "").removeprefix("Bearer ") or request.cookies.get(
                COOKIE, ""
            )
        if not compare_digest(offered.encode(), self.secret.encode()):
            response = refusal(
                request, 401, "not paired: scan the QR code that `stroke-eit pair` shows on the device"
            )
            response.headers["www-authenticate"] = "Bearer"
            return response
        if path == "/pair":
            response = RedirectResponse("/", 303)
            response.set_cookie(COOKIE, self.secret, max_age=365 * 86400, httponly=True, samesite="lax")
            return response
        return None

    def _is_ours(self, header: str) -> bool:
        """Anyone can point a name of their own at this device (DNS rebinding), but not an address."""
        match = HOST.fullmatch(header)
        host = match[1] or match[2] if match else ""
        if self.address.loopback or is_loopback(host):
            return is_loopback(host)
        return ip_address(host) is not None or host in (self.address.host, *own_names())


def refusal(request: Request, status: int, message: str) -> Response:
    """JSON for programs. A browser that was to show a page gets one, in an operator's words."""
    if "text/html" in request.headers.get("accept", ""):
        headline, advice = WORDS.get(status, ("That did not work", "Go back, and try again."))
        return HTMLResponse(REFUSAL_PAGE.format(headline=headline, advice=advice), status)
    return JSONResponse({"error": message}, status)
