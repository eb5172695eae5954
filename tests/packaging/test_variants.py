"""Choosing among variants, with real libraries and a stand-in for the driver."""

import json
import os
import shutil

import pytest
from support import resources
from support.box import FORBIDDEN, INCOMPATIBLE, INPUT, KERNEL, ROOT

FIXTURE = ROOT / "tests/fixtures/format-1"


def package(box, variant, *options, **env):
    box.write(
        "op.cu", "#if CUDAOP_WITH_CUDA" + KERNEL + '#endif\nextern "C" int value() { return 5; }'
    )
    box.build("op", "op.cu", "-o", f"pkg/{variant}/", "--package", *options, **env)


def test_the_best_for_each_gpu(box, machine):
    package(box, "ampere", "--arch=8.0")
    package(box, "hopper", "--arch=9.0a")
    package(box, "ptx", "--arch=compute_86")
    package(box, "cpu", "--cuda-optional", DISABLE_CUDA=1)
    machine.gpus(80, driver="19.0")
    for gpus, variant in [("86", "ampere"), ("90", "hopper"), ("120", "ptx"), ("86,90", "ptx")]:
        assert machine.json("packaged", "op", "pkg", FAKE_GPUS=gpus)["variant"] == variant
    text = machine.cudaop("packaged", "op", "pkg", status=INCOMPATIBLE, FAKE_GPUS=75).text
    for part in (
        "ampere/libop.so: libop.so does not run on the GPU Fake 0 (7.5)",
        "cpu/libop.so: it was built without CUDA",
        "hopper/",
        "ptx/",
        "holds no sources",
    ):
        assert part in text
    assert (
        "but the driver supports only 11.0"
        in machine.cudaop("packaged", "op", "pkg", status=INCOMPATIBLE, FAKE_DRIVER=11000).text
    )
    assert (
        "there is no packaged op 'other' in"
        in machine.cudaop("packaged", "other", "pkg", status=INPUT).text
    )


def test_falling_back_to_the_recipe(box, machine):
    package(
        box,
        "ampere",
        "--cuda-option=-arch=compute_80",
        "--cuda-option=-code=sm_80",
        "--with-sources",
    )
    machine.gpus(90, driver="19.0")
    text = machine.cudaop("packaged", "op", "pkg", status=3).text
    assert "ampere/libop.so: libop.so does not run" in text
    assert "its recipe cannot be built: no usable CUDA toolkit" in text
    machine.env.update(CUDA_HOME=box.probe()["cuda"]["root"], CXX=shutil.which("g++"))
    assert (
        "compiling is forbidden"
        in machine.cudaop("packaged", "op", "pkg", "--no-compile", status=FORBIDDEN).text
    )
    result = machine.cudaop("packaged", "op", "pkg")
    assert "using a build of its shipped recipe" in result.text
    assert box.targets(result.stdout.strip()) == ["90-real", "90-virtual"]


@pytest.mark.parametrize(
    "torch, variant",
    [
        ({"cuda": "12.8"}, "2.11-cu12"),
        ({"cuda": "13.0"}, "2.11-cu13"),
        ({"cuda": "13.0", "version": "2.12.1"}, "stable"),
        ({"cuda": "13.0", "cxx11": False}, "stable"),
    ],
)
def test_the_one_that_matches_torch(machine, torch, variant):
    for name, cuda, stable in [
        ("2.11-cu12", "12.8", None),
        ("2.11-cu13", "13.0", None),
        ("stable", "13.2", "2.10"),
    ]:
        file = shutil.copytree(FIXTURE / "cpu", machine / "pkg" / name) / "libanswer.so.cudaop.json"
        manifest = json.loads(file.read_text())
        manifest["recipe"].update(framework="torch", stable_abi=stable)
        manifest["toolchain"].update(cuda=cuda, cudart="shared")
        manifest["framework"] = {
            "name": "torch",
            "version": "2.11.0",
            "cuda": cuda,
            "cxx11_abi": True,
        }
        file.write_text(json.dumps(manifest))
    machine.torch(**torch)
    assert machine.json("packaged", "answer", "pkg")["variant"] == variant


def test_format_1_still_opens(box):
    box.hide_toolkits()
    box.python(
        f"assert cudaop.load_packaged('answer', '{FIXTURE}', no_compile=True).answer() == 42"
    )
    shutil.copytree(FIXTURE / "cuda13", box / "pkg")
    result = box.python("assert cudaop.load_packaged('answer', 'pkg').answer() == 42")
    assert "it needs libcudart.so.13" in result.text
    assert box.targets("pkg/libanswer.so") == ["80-real", "80-virtual"]


@pytest.mark.parametrize("name", ["with-sources", "without-sources"])
def test_packages_of_release_da65bb1(box, name):
    box.hide_toolkits()
    folder = shutil.copytree(FIXTURE / name, box / "pkg")
    box.python("assert cudaop.load_packaged('op', 'pkg', no_compile=True).value() == 42")
    if name == "with-sources":
        (folder / "one/libop.so").unlink()
        box.python("assert cudaop.load_packaged('op', 'pkg').value() == 42")


def test_many_variants_hold_their_sources_once(box):
    sources = [box.write("a.c", "#include <t.h>\n#include <n.h>\nint value(void) { return N; }")]
    sources.append(box.write("inc/t.h", "// a line of a long table 0123456789\n" * 20000))
    folders = [f"-Iunused/folder/{number}" for number in range(500)]
    for number in range(3):
        box.write("inc/n.h", f"#define N {number}\n")
        box.build("op", "a.c", "-Iinc", *folders, "-o", f"pkg/v{number}/", "--with-sources")
    sizes = [file.stat().st_size for file in sorted(box.folder.glob("pkg/*/*.json"))]
    assert sizes[0] < 1.2 * sum(file.stat().st_size for file in sources)
    assert max(sizes[1:]) < 2000

    for file in box.folder.glob("pkg/*/libop.so"):
        file.unlink()
    (box / "pkg/v0").rename(box / "pkg/w0")
    assert box.call(box.cudaop("packaged", "op", "pkg").stdout.strip()) == 1
    shutil.rmtree(box / "pkg/w0")
    assert (
        "lie with another variant, which is gone"
        in box.cudaop("packaged", "op", "pkg", status=INPUT).text
    )


def test_separate_packages_keep_their_sources(box):
    box.write("a.c", "int f;")
    box.write("site/two/__init__.py")
    for folder in ("one/", "two/", "site/one/", "site/two/"):
        box.build("op", "a.c", "-o", folder, "--with-sources")
        assert json.loads((box / folder / "libop.so.cudaop.json").read_text())["sources"]


def test_another_torch_is_named_and_never_an_undefined_symbol(machine):
    machine.torch(cuda="13.0", version="2.11.1")
    machine.write("a.c", "int gone(void);\nint answer(void) { return gone(); }")
    machine.build(
        "answer",
        "a.c",
        "-o",
        "pkg/",
        "--package",
        "--link-option=-Wl,--unresolved-symbols=ignore-all",
        CXX=shutil.which("g++"),
        PATH=os.environ["PATH"],
    )
    file = machine / "pkg/libanswer.so.cudaop.json"
    manifest = json.loads(file.read_text())
    manifest["recipe"]["framework"] = "torch"
    for version, message in [
        ("2.10.0", "built for torch 2.10, but this is torch 2.11.1"),
        (
            "2.11.0",
            "built for torch 2.11.0 (CUDA 13.0), but this is torch 2.11.1 (CUDA 13.0), which lacks gone",
        ),
    ]:
        manifest["framework"] = {"version": version, "cuda": "13.0", "cxx11_abi": True}
        file.write_text(json.dumps(manifest))
        assert message in machine.cudaop("packaged", "answer", "pkg", status=INCOMPATIBLE).text


def test_manifests_as_they_may_arrive(box):
    file = shutil.copytree(FIXTURE / "cpu", box / "pkg") / "libanswer.so.cudaop.json"
    text = file.read_text()
    file.write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    box.run("strip", "pkg/libanswer.so")
    assert box.json("packaged", "answer", "pkg")["variant"] == "."
    for changed, message in [
        (json.dumps({**json.loads(text), "format": 3}), "has format 3"),
        (text[:100], "not valid JSON"),
        ('{"format": 1}', "is damaged"),
    ]:
        file.write_text(changed)
        assert message in box.cudaop("packaged", "answer", "pkg", status=INCOMPATIBLE).text


def test_from_cxx(box):
    box.write(
        "main.cpp",
        f'#include <cudaop/load.hpp>\nint main() {{ return cudaop::load_packaged("answer", "{FIXTURE}/cpu").function<int()>("answer")(); }}',
    )
    box.program("main.cpp", "-ldl")
    box.run("./main", status=42)


@pytest.mark.standard
def test_a_torch_op_finds_its_wheels_by_origin(box):
    python = resources.torch_python(resources.NEWEST_TORCH)
    box.write(
        "op.cu",
        KERNEL
        + '#include <torch/csrc/inductor/aoti_torch/c/shim.h>\nextern "C" int value() { return aoti_torch_device_type_cuda(); }',
    )
    box.build(
        "op", "op.cu", "--framework=torch", "--python", python, "--package", "-o", "site/pkg/"
    )
    for name in ("torch", "nvidia"):
        box.link(f"site/{name}", resources.site_packages(python) / name)
    listing = box.run("ldd", "site/pkg/libop.so").stdout
    assert f"libcudart.so.13 => {box / 'site'}" in listing
    assert f"libtorch_cpu.so => {box / 'site'}" in listing


def test_an_edit_leaves_the_other_variants_behind(box):
    def package(variant, value):
        box.write("a.c", "// a long comment\n" * 99 + "#include <v.h>")
        box.write("v.h", f"int v = {value};")
        return box.cudaop(
            "build", "op", "a.c", "-I.", "-o", f"pkg/{variant}/", "--with-sources"
        ).text

    assert "warning" not in package("a", 1) + package("b", 1) + package("a", 1)
    assert "the variant a was built from another v.h" in package("b", 2)
    assert "the variant b relied on the sources that were replaced" in package("a", 2)
    assert "warning" not in package("b", 2)
