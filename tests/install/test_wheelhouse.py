"""`cudaop wheel`, and installing from the wheelhouse that it fills."""

import json
import shutil
import socket
import zipfile

import pytest
from support import resources
from support.box import INCOMPATIBLE, INPUT, KERNEL, TOOL, TOOLCHAIN
from support.packages import nvcc_package, plain_package, publish_sources, publish_wheel, value_of
from support.web_server import nginx

pytestmark = pytest.mark.standard
SOURCES = {"v.h": "#define V 1", "a.cpp": '#include "v.h"\nextern "C" int value() { return V; }'}
FAST_MATH = "#ifdef __FAST_MATH__\n#define V 2\n#else\n#define V 1\n#endif"


def add(box, package, *options, wheelhouse="house", **rest):
    return box.folder / box.cudaop("wheel", "-o", wheelhouse, *options, package, **rest).stdout[:-1]


def install(box, package, *options, wheelhouse="house", **rest):
    return box.cudaop("install", "-U", "--wheelhouse", wheelhouse, *options, package, **rest).text


def is_taken(text):
    assert ("taking" in text) != ("building" in text), text
    return "taking" in text


def test_a_folder_gets_only_a_wheel_of_its_present_contents(user):
    sources = {**SOURCES, "v.h": '#include "../around.h"'}
    folder = plain_package(user, "op", sources, folder="here/my package")
    user.write("here/around.h", "#define V 1")
    house = folder / "my <house>"
    first = add(user, folder, wheelhouse=house)
    assert "already" in user.cudaop("wheel", "-o", house, folder).text
    assert str(user.folder) not in first.with_suffix(".whl.json").read_text()

    shutil.copytree(user / "here", user / "there")
    copy = user / "there/my package"
    assert is_taken(install(user, copy, wheelhouse=house))
    assert value_of(user, "op") == 1
    assert not is_taken(user.cudaop("install", copy).text)
    assert "with another -C a" in install(user, copy, "-C", "a=b", wheelhouse=house)

    user.write("there/around.h", "#define V 2")
    assert "has used ../around.h" in install(user, copy, wheelhouse=house)
    assert value_of(user, "op") == 2
    user.write(copy / "v.h", "#define V 3")
    assert not is_taken(install(user, copy, wheelhouse=house))
    assert value_of(user, "op") == 3

    # Both builds stay, and by name the later one is taken.
    assert add(user, copy, wheelhouse=house) != first
    assert is_taken(user.cudaop("install", "-U", "op", CUDAOP_WHEELHOUSE=house).text)
    assert value_of(user, "op") == 3
    assert is_taken(install(user, folder, wheelhouse=house))
    assert value_of(user, "op") == 1


def test_a_wheel_is_taken_only_with_the_same_flags(user):
    folder = plain_package(user, "op", {**SOURCES, "v.h": FAST_MATH})
    add(user, folder, CFLAGS="-ffast-math", CXXFLAGS="-ffast-math")
    assert "with another CFLAGS, CXXFLAGS" in install(user, folder)
    assert value_of(user, "op") == 1
    assert is_taken(install(user, folder, CFLAGS="-ffast-math", CXXFLAGS="-Wall -ffast-math"))
    assert value_of(user, "op") == 2


@pytest.mark.parametrize(
    ("variable", "given", "counts"),
    [
        ("CXXFLAGS", "-O2 -fPIC -march=nocona -isystem /env/include -I/env -funsigned-char", 1),
        ("CXXFLAGS", "-fdebug-prefix-map=/a=/b -DNDEBUG -Ofast -D SCALE -DHALF=1./2 -Wp,-DA", 5),
        ("LDFLAGS", "-Wl,--as-needed -Wl,-rpath,/env/lib -L/env/lib -ffast-math", 1),
        ("CXX", "ccache /env/bin/g++ -march=native", 1),
        ("NVCC_APPEND_FLAGS", "-ccbin=g++ -I/env/include -DHALF=1./2", 1),
        ("CMAKE_ARGS", "-DCMAKE_INSTALL_LIBDIR=lib -DA=/env -DCMAKE_CXX_FLAGS=-Ofast -DB=1", 2),
    ],
)
def test_the_flags_that_count(box, variable, given, counts):
    script = f"from cudaop._wheelhouse.record import *; print(settings_of({{}})[{variable!r}])"
    said = box.python(script, **{variable: given}).stdout
    assert said.split() == given.split()[-counts:]


def test_whatever_a_build_uses_around_its_folder_counts(user):
    setup = """
        import glob, subprocess
        from setuptools import setup
        version = subprocess.check_output(["git", "describe", "--tags"], text=True).strip()
        open("op.py", "w").write(repr(glob.glob("../parts/*")))
        setup(name="op", version=version, py_modules=["op"])
        """
    folder = user.write("repository/package/setup.py", setup).parent
    user.write("repository/parts/a")
    user.write("repository/unused/a")
    git = ["git", "-C", "repository", "-c", "user.name=tests", "-c", "user.email="]
    for words in ("init", "add -A", "commit -m first", "tag 1"):
        user.run(*git, *words.split())
    url = f"git+{folder.parent.as_uri()}#subdirectory=package"
    add(user, folder)
    add(user, url)
    user.write("repository/unused/b")
    assert is_taken(install(user, folder))
    assert is_taken(install(user, url))
    assert "with another CXXFLAGS" in install(user, folder, CXXFLAGS="-DFAST")

    user.write("repository/parts/b")
    assert "has used ../parts" in install(user, folder)
    for words in ("add -A", "commit -m second", "tag 2"):
        user.run(*git, *words.split())
    assert not is_taken(install(user, url))
    (user / "repository/parts/b").unlink()
    assert "installed op 2" in install(user, folder)


def test_what_a_build_reaches_through_a_neighbour_or_misses_counts(user):
    header = '#include "../inc/a.h"\n#if __has_include("../local.h")\n#include "../local.h"\n#endif'
    folder = plain_package(user, "op", {**SOURCES, "v.h": header}, folder="here/package")
    user.write("here/inc/a.h", '#include "../common/b.h"')
    user.write("here/common/b.h", '#include "../c.h"')
    user.write("here/c.h", "#define V 1")
    user.write("here/unused.h")
    add(user, folder)
    user.write("here/unused.h", "// Edited.")
    assert is_taken(install(user, folder))
    user.write("here/c.h", "#define V 2")
    assert "has used ../c.h" in install(user, folder) and value_of(user, "op") == 2
    user.write("here/c.h", "#define V 1")
    user.write("here/local.h", "#undef V\n#define V 3")
    assert not is_taken(install(user, folder)) and value_of(user, "op") == 3

    header = '#if __has_include("../v.h")\n#include "../v.h"\n#else\n#define V 4\n#endif'
    folder = plain_package(user, "op", {**SOURCES, "v.h": header}, folder="alone/package")
    add(user, folder)
    user.write("alone/v.h", "#define V 5")
    assert "has used ../v.h" in install(user, folder) and value_of(user, "op") == 5


@pytest.mark.full
def test_the_wheel_for_these_gpus_is_taken_or_each_has_its_reason(user):
    folder = nvcc_package(user, "op", KERNEL, "-Xcompiler=-O1,-march=native")
    publish_sources(user, folder)
    result = user.cudaop("wheel", "-o", "house", "--arch=80", "op")
    assert "dropped -march=native" in result.text
    add(user, "op", "--arch=90-real")
    assert "+cu13.2.sm90-" in install(user, "op", "--arch=9.0")
    assert "+cu13.2.sm80ptx-" in install(user, "op", "--arch=12.0")
    assert "it was not built for 9.0a" in install(user, "op", "--arch=9.0a")
    text = install(user, "op", "--arch=7.5")
    assert text.count("does not run on a GPU of 7.5") == 2
    assert not is_taken(text)


def test_a_cubin_among_its_files_ties_a_wheel_to_its_gpus(user):
    user.write("op/k.cu", KERNEL)
    user.write("op/op/__init__.py")
    setup = """
        import subprocess
        from setuptools import setup
        subprocess.run("nvcc -cubin -arch=sm_80 k.cu -o op/k.cubin".split(), check=True)
        setup(name="op", version="1", packages=["op"], package_data={"op": ["*.cubin"]})
        """
    assert "+cu13.2.sm80-" in add(user, user.write("op/setup.py", setup).parent, "--arch=8.0").name


def change_record(wheel, change):
    file = wheel.with_suffix(".whl.json")
    record = json.loads(file.read_text())
    change(record)
    file.write_text(json.dumps(record))


def test_another_torch_python_or_system_is_a_reason(user):
    folder = plain_package(user, "op", SOURCES, before="# cpp_extension")
    publish_sources(user, folder)
    wheel = add(user, "op")
    assert f"+torch{resources.NEWEST_TORCH}.cpu-" in wheel.name
    with zipfile.ZipFile(wheel) as contents:
        [name] = [name for name in contents.namelist() if name.endswith("/METADATA")]
        assert f"Requires-Dist: torch=={resources.NEWEST_TORCH}.*" in contents.read(name).decode()

    def copy(old, new, change=lambda record: None):
        other = wheel.with_name(wheel.name.replace(old, new))
        shutil.copy(wheel, other)
        shutil.copy(wheel.with_suffix(".whl.json"), other.with_suffix(".whl.json"))
        change_record(other, lambda record: (record.update(file=other.name), change(record)))

    copy("cp3", "cp4")
    copy("manylinux_2_", "manylinux_2_9")
    copy(".cpu", ".a", lambda record: record["facts"]["torch"].update(version="2.9.1"))
    copy(".cpu", ".b", lambda record: record["facts"].update(system_libraries=["libnone.so.1"]))
    wheel.unlink()
    add(user, publish_wheel(user, "other"))
    text = install(user, "op")
    for reason in ("another Python", "for manylinux_2_9", "for torch 2.9,", "needs libnone.so.1"):
        assert reason in text
    assert not is_taken(text)


def test_a_dependency_comes_from_it_and_gets_its_own(user):
    publish_wheel(user, "common")
    add(user, plain_package(user, "op", SOURCES, options="install_requires=['common']"))
    publish_wheel(user, "top", requires=["op"])
    assert is_taken(install(user, "top"))
    user.run("python", "-c", "import top, op, common")
    assert "op==2 is asked for" in install(user, "op==2", status=TOOLCHAIN)


def test_over_http(user):
    wheel = add(user, plain_package(user, "op", SOURCES), "--import")
    (user / "bin/g++").unlink()
    pip = resources.venv("wheel-tools", "build", "wheel").with_name("pip")
    uv = resources.venv("uv", "uv").with_name("uv")
    with nginx(user, user / "house") as address:
        url = f"http://me:secret@{address}/"
        text = install(user, "op", wheelhouse=url)
        assert is_taken(text)
        assert "secret" not in text
        assert value_of(user, "op") == 1
        for number, installer in enumerate([[pip], [uv, "pip"]]):
            target = user / f"plain-{number}"
            user.run(*installer, "install", "--index-url", url + "cpu", "--target", target, "op")
            assert list(target.glob("op.*.so"))

        user.env["PIP_NO_INDEX"] = "1"
        assert "401" in install(user, "op", wheelhouse=f"http://{address}", status=TOOLCHAIN)
        with wheel.open("ab") as file:
            file.write(b"more")
        assert "DO NOT MATCH THE HASHES" in install(user, "op", wheelhouse=url, status=TOOLCHAIN)


def test_a_server_that_does_not_answer_costs_seconds(user):
    publish_wheel(user, "op")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        text = user.run("timeout", "30", TOOL, "install", "--wheelhouse", url, "op").text
    assert "cannot be read" in text
    assert "installed op 1" in text


def test_writers_at_once_and_one_that_is_killed(user):
    wheels = [publish_wheel(user, name) for name in ("a", "b", "c")]
    writers = [user.start(TOOL, "wheel", "-o", "house", wheel) for wheel in wheels[:2]]
    assert [(one.communicate(), one.returncode)[1] for one in writers] == [0, 0]
    page = user / "house/index.html"
    assert all(wheel.name in page.read_text() for wheel in wheels[:2])

    # It dies when the wheel and its record are in place, but no page yet.
    hook = """
        import os, sys
        def die(event, arguments):
            if event == "os.rename" and str(arguments[1]).endswith("index.html"):
                os.kill(os.getpid(), 9)
        sys.addaudithook(die)
        """
    killer = user.write("killer/sitecustomize.py", hook).parent
    before = page.read_text()
    user.cudaop("wheel", "-o", "house", wheels[2], status=-9, PYTHONPATH=killer)
    assert page.read_text() == before
    assert is_taken(install(user, "a"))
    add(user, wheels[0])
    assert is_taken(install(user, "c"))


def test_a_wheel_that_cannot_be_imported_does_not_count(user):
    wheel = publish_wheel(user, "op", files={"op.py": "import not_declared"})
    text = user.cudaop("wheel", "-o", "house", "--import", wheel, status=INCOMPATIBLE).text
    assert "No module named 'not_declared'" in text
    assert not (user / "house").exists()


@pytest.mark.parametrize(
    "output, message",
    [
        ("site", "is no wheelhouse"),
        ("site/index.html/below", "no folder that you can write to"),
        ("https://example.org/wheels", "only to a folder"),
        ("later", "a later CudaOp has written it"),
    ],
)
def test_bad_places_are_refused_before_a_build(user, output, message):
    user.write("site/index.html", "mine")
    user.write("later/any/op/op-1-py3-none-any.whl.json", '{"format": 99}')
    assert message in user.cudaop("wheel", "-o", output, "op", status=INPUT).text
    assert (user / "site/index.html").read_text() == "mine"
