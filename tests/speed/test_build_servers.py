"""sccache's build servers, set up as docs/guides/cluster.md says, in network namespaces of their own."""

import json
import os
import re

import pytest
from support import resources
from support.box import KERNEL, ROOT

# The first namespace is the scheduler's and the client's. All processes end with its shell.
SCRIPT = """
mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /var/tmp
ip netns add server
ip link add near type veth peer name far netns server
ip address add 10.0.0.1/24 dev near && ip link set near up && ip link set lo up
ip -n server address add 10.0.0.2/24 dev far && ip -n server link set far up
. ./scheduler.sh
ip netns exec server bash -e server.sh &
. ./client-settings.sh
sccache --start-server
until sccache --dist-status | grep -q '"num_servers":1'; do sleep 0.5; done
CUDAOP_LAUNCHER=sccache MAX_JOBS=64 cudaop run -- nvcc -Xcompiler -fPIC -c op.cu
sccache --show-stats --stats-format=json > statistics.json
"""


@pytest.mark.full
def test_a_server_compiles(box):
    if os.geteuid() != 0:
        pytest.skip("a build server needs root")
    resources.programs("bwrap", "ip", "unshare")
    section = (
        (ROOT / "docs/guides/cluster.md").read_text().split("## Compiling on other machines")[1]
    )
    scheduler, server, client = re.findall(r"```sh\n(.*?)```", section, re.S)
    box.write("scheduler.sh", scheduler)
    box.write("server.sh", server)
    box.write("client-settings.sh", client.split("sccache --start-server")[0])
    box.write("op.cu", KERNEL + 'extern "C" int value() { return 5; }')
    box.on_path(resources.venv("sccache-dist", "sccache").parent)
    box.own_cache()
    box.env = {name: text for name, text in box.env.items() if "proxy" not in name.lower()}
    namespaces = ["unshare", "--net", "--mount-proc", "--pid", "--fork", "--kill-child"]
    box.run("timeout", "-s", "KILL", "600", *namespaces, "bash", "-ec", SCRIPT, HOME=box.folder)

    statistics = json.loads((box / "statistics.json").read_text())["stats"]
    assert statistics["dist_compiles"]["10.0.0.2:10501"] >= 3
    assert statistics["dist_errors"] == 0
    box.cudaop("run", "--", "nvcc", "-shared", "op.o", "-o", "op.so")
    assert box.call(box / "op.so") == 5
