"""A Flask application that answers only its own page, on this machine."""

import contextlib
import functools
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from petri.drawing.rendering import may_have_screen
from petri.errors import InvalidInputError, PetriError

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 1024

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
"""With any port, so that an SSH tunnel works. Another name may be a stranger's, made to point here."""
_IDENTITY = "Petri-Server"
_MAX_CAUSE = 400
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def local_app(page: str, has_secrets: Callable[[], bool] = lambda: False) -> Flask:
    """An application that serves `page`.html and the scripts. The files are fixed here: no request names one.

    While it `has_secrets`, the message of an unforeseen error is kept from the page.
    """
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    for file in (files(__package__) / "static").iterdir():
        kind = file.name.rpartition(".")[2]
        if kind in ("css", "js") or file.name == f"{page}.html":
            send = functools.partial(Response, file.read_bytes(), mimetype=_TYPES[kind])
            app.add_url_rule("/" if kind == "html" else f"/{file.name}", file.name, send)
    identity = secrets.token_hex(8)

    def fail(error: Exception) -> tuple[dict[str, str], int]:
        app.logger.error("A request failed", exc_info=error)
        return {"error": f"The server failed: {cause(error, has_secrets())}"}, 500

    app.before_request(_refuse_strangers)
    app.before_request(functools.partial(_refuse_old_pages, identity))
    app.after_request(functools.partial(_add_headers, identity))
    app.register_error_handler(Exception, fail)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(PetriError, lambda error: ({"error": str(error)}, 400))
    return app


def cause(error: BaseException, secret: bool) -> str:
    """An error as the page tells it. Its message may name a hidden card, so a `secret` one gives only its kind."""
    if secret:
        return f"{type(error).__name__}. The terminal has the message, which may tell what is hidden"
    message = str(error)[:_MAX_CAUSE]
    return message if isinstance(error, PetriError) else f"{type(error).__name__}: {message}".removesuffix(": ")


def _refuse_strangers() -> None:
    host = request.headers.get("Host", "").lower()
    if request.remote_addr != LOOPBACK or not _OWN_HOST.fullmatch(host):
        abort(403, f"This page is served only to this machine, as {LOOPBACK} or localhost.")
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    if origin not in (None, f"http://{host}") or site not in (None, "none", "same-origin"):
        abort(403, "Requests from other pages are refused. Paste the address into the address bar.")
    if request.method == "POST" and not request.is_json:  # A form, which any page may send, cannot be JSON.
        abort(415, "A request must be JSON.")


def _refuse_old_pages(identity: str) -> None:
    """A page sends back the identity of the server that first answered it. Another may have taken the port since."""
    if request.headers.get(_IDENTITY, identity) != identity:
        abort(409, "The server was restarted, so the game on this page is gone.")


def _add_headers(identity: str, response: Response) -> Response:
    response.headers.update(_HEADERS | {_IDENTITY: identity})
    return response


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """Every move of the pointer may be a request."""


def listen(app: Flask, port: int) -> BaseWSGIServer:
    """Port 0 is any free one. The socket is made here, since Werkzeug ends the process if it cannot make its own."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InvalidInputError(f"cannot listen on port {port}: {error.strerror}. Leave out --port") from None
    with listener:
        return make_server(
            LOOPBACK, listener.getsockname()[1], app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
        )


def serve(app: Flask, port: int, browser: bool) -> None:
    """Until Ctrl-C."""
    server = listen(app, port)
    address = f"http://{LOOPBACK}:{server.port}/"
    with contextlib.suppress(KeyboardInterrupt):
        print(f"Open {address} in a browser. Ctrl-C stops the server.", flush=True)
        if browser and may_have_screen():  # Without one, a text browser would take over the terminal.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve_forever()
