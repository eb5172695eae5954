"""nginx on the loopback address, serving a folder to the user "me" with the password "secret"."""

import contextlib
import getpass
import socket
import time

from support import resources

SETTINGS = """
daemon off; master_process off; pid {home}/pid; user {user};
events {{}}
http {{
  access_log off;
  types {{ text/html html; }}
  default_type application/octet-stream;
  client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
  uwsgi_temp_path {home}; scgi_temp_path {home};
  server {{
    listen {address}; root "{folder}";
    auth_basic wheels; auth_basic_user_file {home}/users;
  }}
}}
"""


@contextlib.contextmanager
def nginx(box, folder):
    """Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    address = f"{host}:{port}"
    home = box.write("nginx/users", "me:{PLAIN}secret\n").parent
    values = {"home": home, "user": getpass.getuser(), "address": address, "folder": folder}
    settings = box.write(home / "nginx.conf", SETTINGS.format(**values))
    program = next(resources.conda("nginx", "nginx").glob("sbin/nginx"))
    with box.start(program, "-e", "stderr", "-c", settings) as server:
        try:
            while not (home / "pid").exists():
                assert server.poll() is None, server.stderr.read()
                time.sleep(0.02)
            yield address
        finally:
            server.terminate()
