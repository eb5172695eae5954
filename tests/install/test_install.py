"""`cudaop install`: what it takes, and what it does to the environment."""

import hashlib
import json
import shutil
import signal
import time
from pathlib import Path

import pytest
from support import resources
from support.box import COMPILE, INPUT, TOOL, TOOLCHAIN
from support.packages import plain_package, publish_sources, publish_wheel, value_of

pytestmark = pytest.mark.standard
SOURCES = {"v.h": "#define V 1", "a.cpp": '#include "v.h"\nextern "C" int value() { return V; }'}


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_folder_is_built_clean_and_left_alone(user):
    folder = plain_package(user, "op", SOURCES, folder="my package [1]")
    user.run("python", "setup.py", "build", "build_ext", "--inplace", cwd=folder)
    user.write(folder / "v.h", '#include "../around.h"')
    user.write("around.h", "#define V 2")
    user.link(folder / "link", folder / "v.h")
    setup = folder / "setup.py"
    setup.write_text("open('link', 'a').write(' ')\n" + setup.read_text())
    before = contents(folder)
    assert "installed op 1" in user.cudaop("install", folder).text
    assert value_of(user, "op") == 2
    assert contents(folder) == before
    origin = json.loads((user.site / "op-1.dist-info/direct_url.json").read_text())
    assert origin["url"] == folder.as_uri()

    user.write("around.h", "#define V missing")
    before = contents(user.site)
    *_, error, cause, fix = user.cudaop("install", folder, status=COMPILE).stderr.splitlines()
    assert "around.h:1:11: error: " in error
    assert (cause[:7], fix[:5]) == ("cause: ", "fix: ")
    assert contents(user.site) == before
    [log] = (user / "tmp").iterdir()
    assert "missing" in log.read_text()


def test_names_dependencies_and_build_requirements(user):
    publish_wheel(user, "helper")
    publish_wheel(user, "common", "1")
    publish_wheel(user, "common", "2")
    publish_wheel(user, "torch", "99")
    publish_wheel(user, "op", "0.1")
    needs = "install_requires=['common<2', 'torch', 'other'], setup_requires=['helper']"
    folder = plain_package(user, "op", SOURCES, options=needs)
    user.write(folder / "pyproject.toml", '[build-system]\nrequires = ["setuptools", "torch==1.0"]')
    publish_sources(user, folder)
    publish_sources(user, plain_package(user, "other", SOURCES))
    (user / "list.txt").write_bytes("# ours\r\ncommon\r\nop \\\r\n >=0.1\r\n".encode("utf-16"))

    text = user.cudaop("install", "-r", "list.txt").text
    assert "the build asks for torch==1.0, and gets your torch" in text
    installed = sorted(one.name for one in user.site.glob("*.dist-info"))
    assert installed == ["common-1.dist-info", "op-1.dist-info", "other-1.dist-info"]
    assert value_of(user, "op") == value_of(user, "other") == 1
    assert "op 1 is installed and fits" in user.cudaop("install", "--no-deps", "op").text


def test_cmake_finds_the_packages_of_the_environment(user):
    user.write(user.site / "helper/share/cmake/Helper/HelperConfig.cmake")
    configure = "import subprocess; subprocess.run(['cmake', '-B', 'build'], check=True)"
    lists = "cmake_minimum_required(VERSION 3.25)\nproject(op NONE)\nfind_package(Helper REQUIRED)"
    folder = plain_package(user, "op", {"CMakeLists.txt": lists}, before=configure)
    assert "installed op 1" in user.cudaop("install", "--no-deps", folder).text


def test_published_wheels(user):
    first = publish_wheel(user, "common", "1", files={"space/old.py": ""})
    publish_wheel(user, "common", "2", files={"space/new.py": ""})
    publish_wheel(user, "picky", requires=["common<2"], files={"space/picky.py": ""})
    user.cudaop("install", "--target=site", "picky")
    user.cudaop("install", "--target=site", "common>=1", "common<3")
    assert sorted(file.name for file in user.folder.glob("site/space/*.py")) == [
        "new.py",
        "picky.py",
    ]
    assert [it.name for it in user.folder.glob("site/common*")] == ["common-2.dist-info"]

    user.cudaop("install", first, "picky")
    assert first.as_uri() in user.run("python", "-m", "pip", "freeze").text
    assert "picky needs common<2, and now has 2" in user.cudaop("install", "-U", "common").text
    assert not list(user.site.glob("common-1*"))


def test_what_is_refused(user):
    wheel = publish_wheel(user, "wants", requires=["torch>=99"])
    publish_wheel(user, "torch", "99")
    user.write("empty/README")
    user.write("meson/pyproject.toml", 'build-system.build-backend = "mesonpy"')
    user.write("pinned.txt", f"wants==1 --hash=sha256:{'0' * 64}")
    for arguments, status, said in [
        ([], INPUT, "nothing to install"),
        (["./empty"], INPUT, "has no setup.py or pyproject.toml"),
        (["-e", "./meson"], INPUT, "builds at every import"),
        (["a b"], INPUT, "is not a requirement"),
        (["-r", "none.txt"], INPUT, "cannot read none.txt"),
        (["--arch=eighty", "wants"], INPUT, "is not an architecture"),
        (["torch==99"], INPUT, "never replaces your torch"),
        (["wants"], INPUT, "fix: add --no-deps"),
        (["unheard-of"], TOOLCHAIN, "No matching distribution"),
        (["-r", "pinned.txt"], TOOLCHAIN, "DO NOT MATCH THE HASHES"),
    ]:
        assert said in user.cudaop("install", *arguments, status=status).text
    assert not list(user.site.glob("*.dist-info"))
    user.write(
        "pinned.txt", f"wants==1 --hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}"
    )
    user.cudaop("install", "--no-deps", "--target=site", "-r", "pinned.txt")
    assert (user / "site/wants.py").exists()


@pytest.mark.full
def test_a_repository_and_an_editable_folder(user):
    plain_package(user, "op", SOURCES, folder="repository/inner")
    commit = "git init -q && git add -A && git -c user.name=tests -c user.email= commit -qm tree"
    user.run("sh", "-c", commit, cwd=user / "repository")
    user.cudaop("install", f"git+file://{user.folder}/repository#subdirectory=inner")
    assert value_of(user, "op") == 1
    head = user.run("git", "rev-parse", "HEAD", cwd=user / "repository").stdout.strip()
    assert f"@{head}#subdirectory=inner" in user.run("python", "-m", "pip", "freeze").text

    user.write("repository/inner/v.h", "#define V 2")
    user.cudaop("install", "-e", "repository/inner")
    assert value_of(user, "op") == 2
    assert str(user / "repository/inner") in user.run("python", "-c", "import op; print(op)").text


@pytest.mark.full
def test_an_environment_of_uvs(box):
    box.on_path(resources.venv("uv", "uv").parent)
    box.run("uv", "venv", "env")
    box.env["VIRTUAL_ENV"] = box / "env"
    box.cudaop("install", plain_package(box, "op", SOURCES))
    box.on_path(box / "env/bin")
    assert value_of(box, "op") == 1
    site = resources.site_packages(box / "env/bin/python")
    [metadata] = site.glob("*.dist-info")
    assert (metadata / "INSTALLER").read_text().strip() == "uv"


def test_an_interruption_leaves_nothing(user):
    sleep = f"import subprocess; open({str(user / 'id')!r}, 'w').write(str((it := subprocess.Popen(['sleep', '600'])).pid)); it.wait()"
    process = user.start(TOOL, "install", plain_package(user, "op", SOURCES, before=sleep))
    while not (user / "id").exists() or not (user / "id").read_text():
        assert process.poll() is None
        time.sleep(0.05)
    process.terminate()
    process.communicate(timeout=60)
    assert process.returncode == -signal.SIGTERM
    command = Path("/proc", (user / "id").read_text(), "cmdline")
    assert not command.exists() or not command.read_bytes()
    assert not list((user / "tmp").iterdir())


@pytest.mark.full
def test_on_a_bare_machine(box):
    """A real package, for a user who has no root, no compiler and no Python.h."""
    resources.programs("debootstrap", "unshare", "chroot")
    root = box / "root"
    box.run("debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", root)
    for name in ("hosts", "resolv.conf", "ssl/certs/ca-certificates.crt"):
        (root / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path("/etc", name), root / "etc" / name)
    shutil.copy(resources.cudaop_wheel(box), root / "tmp")
    box.write(
        root / "tmp/steps",
        """
        export HOME=/tmp/home PATH=/usr/bin:/bin
        unset CUDA_HOME CUDAARCHS CUDAOP_CACHE_DIR PYTHONPYCACHEPREFIX
        mkdir $HOME && cd $HOME
        python3 -m venv env && . env/bin/activate
        pip install -q --no-cache-dir --no-compile torch /tmp/cudaop-*.whl
        cudaop install --arch 9.0 torchsort
        rm -r .cache
        python -c "import torch, torchsort, torchsort.isotonic_cuda; print(torchsort.soft_rank(torch.tensor([[3., 1, 2]]), regularization_strength=0.1))"
        cudaop doctor --packages --arch 9.0
        """,
    )
    enter = 'mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot --userspec=1000:1000 "$0" bash -e /tmp/steps'
    text = box.run("unshare", "-m", "sh", "-c", enter, root).text
    shutil.rmtree(root)
    for part in ("nvcc of CUDA", "g++ 12", "the headers of Python", "Ninja"):
        assert f"downloading {part}" in text
    assert "tensor([[3., 1., 2.]])" in text
    assert "Packages that fit torchsort" in text
