"""Small Python packages, and an index of them."""

import base64
import hashlib
import shutil
import zipfile

MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "%s"};
PyMODINIT_FUNC PyInit_%s() { return PyModule_Create(&definition); }
"""
VALUE = "import ctypes, sys; print(ctypes.CDLL(__import__(sys.argv[1]).__file__).value())"


def plain_package(box, name, sources, before="", options="", folder=None):
    """With one extension, which setuptools builds without torch."""
    folder = folder or name
    for file, text in {"module.cpp": MODULE % (name, name), **sources}.items():
        box.write(f"{folder}/{file}", text)
    files = ["module.cpp", *(file for file in sources if file.endswith(".cpp"))]
    box.write(
        f"{folder}/setup.py",
        f"{before}\nfrom setuptools import Extension, setup\n"
        f"setup(name={name!r}, version='1', ext_modules=[Extension({name!r}, {files})], {options})",
    )
    return box / folder


def nvcc_package(box, name, kernels, flags=""):
    """Its setup.py runs nvcc itself, which saves the seconds of importing torch."""
    compile_it = f"subprocess.run('nvcc -Xcompiler -fPIC -c k.cu {flags}'.split(), check=True)"
    folder = plain_package(box, name, {"k.cu": kernels}, f"import subprocess\n{compile_it}")
    setup = folder / "setup.py"
    more = "['module.cpp'], extra_objects=['k.o'], libraries=['cudart_static']"
    setup.write_text(setup.read_text().replace("['module.cpp']", more))
    return folder


def record_hash(contents):
    digest = hashlib.sha256(contents.encode() if isinstance(contents, str) else contents).digest()
    return "sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("=")


def publish_wheel(box, name, version="1", requires=(), files=None):
    box.write("index/.keep")
    file = box / f"index/{name}-{version}-py3-none-any.whl"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {one}\n" for one in requires)
    contents = {
        **(files or {f"{name}.py": f"version = {version!r}"}),
        f"{name}-{version}.dist-info/METADATA": metadata,
        f"{name}-{version}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{name}-{version}.dist-info/RECORD"
    with zipfile.ZipFile(file, "w") as wheel:
        for path, text in {
            **contents,
            record: "".join(f"{it},{record_hash(text)},\n" for it, text in contents.items())
            + f"{record},,\n",
        }.items():
            wheel.writestr(path, text)
    box.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=box / "index")
    return file


def publish_sources(box, folder):
    box.write("index/.keep")
    shutil.make_archive(box / f"index/{folder.name}-1", "gztar", folder.parent, folder.name)
    box.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=box / "index")


def value_of(box, name, before="", **options):
    return int(box.run("python", "-c", before + VALUE, name, **options).stdout)
