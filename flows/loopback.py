"""A script: Prefect's server on an inherited socket, for as long as standard input stays open.

The pipe closes however the parent ends, so even `kill -9` leaves no server behind.
"""

import gc
import os
import socket
import sys
import threading


def exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


def main(descriptor: int) -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    gc.disable()  # starting makes a million objects and hardly any garbage
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app()
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(app, log_level="error", lifespan="on")
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]))
