"""Runs a command in a network namespace of its own, whose only server is a fake GitHub.

    unshare -n python beside_github.py STATE COMMAND...

The fake starts from the JSON file STATE, and leaves its last state there.
"""

import fcntl
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path
from urllib.request import urlopen

from fake_github_server import make_server

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

# A new namespace's loopback is down.
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
threading.Thread(target=make_server(("127.0.0.1", 80)).serve_forever, daemon=True).start()
state = Path(sys.argv[1])
urlopen("http://127.0.0.1/state", state.read_bytes()).close()
status = subprocess.call(sys.argv[2:])
state.write_bytes(urlopen("http://127.0.0.1/state", b"{}").read())
sys.exit(status)
