"""Which toolkit is chosen. T1 to T9, T12, T13 and T15 also run on real ones, in tests/toolkits."""

import shutil
import time

import pytest
from support.box import INPUT
from support.fake_machine import reason_against, warned


def test_t1_newest_in_the_usual_place(machine):
    machine.installed("12.4")
    root = machine.installed("13.0")
    answer = machine.probe()
    assert answer["schema"] == 1
    assert answer["cuda"]["root"] == str(root)
    assert answer["cuda"]["nvcc"] == f"{root}/bin/nvcc"
    assert answer["cuda"]["include_dirs"] == [f"{root}/include"]
    assert answer["cuda"]["max_compute_capability"] == "12.1"
    assert answer["cuda"]["cudart_link_flags"][0] == f"{root}/lib64/libcudart_static.a"
    assert answer["warnings"] == []


def test_candidates_come_in_the_stated_order(machine):
    roots = [machine.toolkit(name, "13.0") for name in ("home", "path", "cuda_root")]
    roots += [machine.conda("conda", "13.0"), machine.wheels("13.0")]
    roots += [machine.toolkit(name, "13.0") for name in ("on_path", "loader")]
    roots.append(machine.installed("13.0"))
    machine.env.update(zip(["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"], roots))
    machine.on_path(machine / "on_path/bin")
    machine.env["LD_LIBRARY_PATH"] = machine / "loader/lib64"
    for root in roots:
        assert machine.probe()["cuda"]["root"] == str(root)
        shutil.rmtree(root)


def test_t10_framework_beats_path(machine):
    old = machine.toolkit("root/usr", "11.5", lib="lib/x86_64-linux-gnu")
    machine.on_path(old / "bin")
    machine.installed("13.0")
    machine.torch("13.0")
    answer = machine.probe("--framework=torch")
    assert answer["cuda"]["version"] == "13.0"
    assert (
        reason_against(answer, old) == "version 11.5, but torch was built for 13.0 and needs 13.x"
    )


def test_t11_inherited_cuda_path(machine):
    machine.torch("11.8")
    answer = machine.probe(
        "--framework=torch",
        CUDA_PATH=machine.toolkit("other", "12.3"),
        CONDA_PREFIX=machine.conda("env", "11.8"),
    )
    assert answer["cuda"]["version"] == "11.8"
    assert warned(answer, "CUDA_PATH", "12.3", "11.8")


def test_t14_odd_nvvm(machine):
    machine.wheels("13.0", nvvm="13.2")
    text = machine.refusal()
    assert "nvidia-nvvm 13.2.1 does not match nvcc and ptxas 13.0.1" in text
    assert '"nvidia-nvvm==13.0.*"' in text


def test_t16_hpc_sdk(machine):
    sdk = "root/opt/nvidia/hpc_sdk/Linux_x86_64/25.9"
    for version in ("12.9", "13.0"):
        machine.toolkit(f"{sdk}/cuda/{version}", version)
        machine.write(f"{sdk}/math_libs/{version}/include/cublas_v2.h")
        machine.write(f"{sdk}/math_libs/{version}/lib64/libcublas.so.{version[:2]}")
    for version, options in [("13.0", []), ("12.9", ["--arch=70"])]:
        cuda = machine.probe(*options)["cuda"]
        assert cuda["include_dirs"] == [
            f"{machine / sdk}/{part}/{version}/include" for part in ("cuda", "math_libs")
        ]
        assert cuda["libraries"]["cublas"].startswith(f"{machine / sdk}/math_libs/{version}/")


def test_t17_one_prefix_a_component(machine):
    machine.nvcc("store/nvcc", "12.8")
    machine.compiler_headers("store/nvcc", "12.8")
    machine.runtime("store/cudart", "12.8")
    machine.write("store/cublas/lib/libcublas.so.12")
    nvcc, cudart, cublas = (machine / "store" / name for name in ("nvcc", "cudart", "cublas"))
    cuda = machine.probe(CUDAToolkit_ROOT=f"{cudart};{nvcc};{cublas}")["cuda"]
    assert sorted(cuda["include_dirs"]) == [f"{cudart}/include", f"{nvcc}/include"]
    assert cuda["libraries"]["cublas"] == f"{cublas}/lib/libcublas.so.12"
    assert "add the prefix of cuda_cudart" in machine.refusal(CUDAToolkit_ROOT=f"{nvcc}:{cublas}")


def test_t18_distribution(machine):
    real = machine.nvcc("root/usr/lib/nvidia-cuda-toolkit", "12.0")
    machine.write("root/usr/bin/nvcc", f'#!/bin/sh\nexec {real} "$@"\n')
    machine.compiler_headers("root/usr", "12.0")
    cudart = machine.runtime("root/usr", "12.0", "lib/x86_64-linux-gnu")
    cuda = machine.probe("--cudart=shared")["cuda"]
    assert (cuda["root"], cuda["nvcc"]) == (str(machine / "root/usr"), str(real))
    assert cuda["cudart_link_flags"] == [f"-L{cudart.parent}", "-l:libcudart.so.12"]


@pytest.mark.parametrize("target, folder", [("aarch64", "sbsa-linux"), ("jetson", "aarch64-linux")])
def test_t19_cross_build(machine, target, folder):
    for name in ("x86_64-linux", "sbsa-linux", "aarch64-linux"):
        root = machine.toolkit("root/usr/local/cuda", "13.0", f"targets/{name}", "lib")
    machine.link(root / "lib64", "targets/x86_64-linux/lib")
    cross = machine.compiler("bin/aarch64-linux-gnu-g++", 12, cpu="aarch64")
    machine.gpus(86)
    answer = machine.probe("--target", target)
    assert answer["cuda"]["include_dirs"] == [f"{root}/targets/{folder}/include"]
    assert answer["cuda"]["cudart_link_flags"][0].startswith(f"{root}/targets/{folder}/lib")
    assert answer["host_compiler"]["path"] == str(cross)
    assert (answer["driver"]["state"], answer["devices"]) == ("not asked", [])
    assert ("87-real" in answer["architectures"]) == (target == "jetson")


def test_the_last_target_counts(machine):
    for name in ("x86_64-linux", "sbsa-linux"):
        root = machine.toolkit("root/usr/local/cuda", "13.0", f"targets/{name}", "lib")
    machine.compiler("bin/aarch64-linux-gnu-g++", 12, cpu="aarch64")
    answer = machine.probe("--target=x86_64", "--target=aarch64")
    assert answer["cuda"]["include_dirs"] == [f"{root}/targets/sbsa-linux/include"]


def test_t20_wsl(machine):
    stub = machine.write(machine.installed("13.0") / "lib64/stubs/libcuda.so")
    machine.gpus(89, folder="usr/lib/wsl/lib")
    answer = machine.probe()
    assert answer["architectures"] == ["89-real", "89-virtual"]
    assert answer["cuda"]["libraries"]["driver"] == str(stub)


def test_t21_stub_driver(machine):
    machine.write(machine.installed("13.0") / "lib64/stubs/libcuda.so")
    stub = machine.gpus(89, folder="stubs")
    machine.env.update(FAKE_INIT=34, LD_LIBRARY_PATH=stub.parent)
    answer = machine.probe()
    assert answer["driver"]["state"] == "stub"
    assert warned(answer, stub, "stub")
    link = machine.json("build", "op", machine.write("op.cu"), "-l", "cuda", "--dry-run")[
        "commands"
    ][-1]
    assert "-l:libcuda.so" in link
    assert not [word for word in link if "rpath" in word and "stubs" in word]


def test_t22_no_toolkit(machine):
    text = machine.refusal()
    assert "looked in: CUDA_HOME, CUDA_PATH" in text
    assert "fix: cudaop fetch cuda-13.0" in text
    machine.gpus(86, driver="12.4")
    assert "cudaop fetch cuda-12.4" in machine.refusal()
    machine.torch("12.8")
    assert "cudaop fetch cuda-12.8" in machine.refusal("--framework=torch")


@pytest.mark.parametrize(
    "installed, chosen, said",
    [
        (["12.0", "12.4", "12.8"], "12.4", "the same version"),
        (["12.3", "12.8", "12.9", "13.0"], "12.8", "the lowest version above"),
        (["12.0", "12.3", "13.0"], "12.3", "the highest version below"),
    ],
)
def test_nvcc_for_a_runtime(machine, installed, chosen, said):
    for version in installed:
        machine.installed(version)
    machine.torch("12.4")
    answer = machine.probe("--framework=torch")
    assert answer["cuda"]["version"] == chosen
    assert said in answer["reasons"]["cuda"]


def test_another_major_only_when_ordered(machine):
    root = machine.installed("13.0")
    machine.torch("12.8")
    assert "needs 12.x" in machine.refusal("--framework=torch")
    assert warned(machine.probe("--framework=torch", "--cuda-root", root), "as ordered", "12.8")


def test_orders_are_obeyed_or_are_errors(machine):
    old, new = machine.installed("12.4"), machine.installed("13.0")
    assert (
        machine.probe(CUDACXX=old / "bin/nvcc", CUDAToolkit_ROOT=old)["cuda"]["version"] == "12.4"
    )
    text = machine.refusal(CUDACXX=new / "bin/nvcc", CUDAToolkit_ROOT=old)
    assert f"CUDAToolkit_ROOT={old} (CUDA 12.4) conflicts with CUDACXX={new}/bin/nvcc" in text
    assert "/gone (from --cuda-root): does not exist" in machine.refusal("--cuda-root=/gone")
    assert "--cudart cannot be 'both'" in machine.refusal("--cudart=both", status=INPUT)


def test_a_toolkit_from_the_future(machine):
    machine.installed("14.1")
    machine.gpus(140, driver="14.1")
    answer = machine.probe()
    assert answer["cuda"]["max_compute_capability"] == "14.0"
    assert answer["architectures"] == ["140-real", "140-virtual"]


@pytest.mark.parametrize("value", ["{}/", " {} ", '"{}"', "{}/bin", "{}/bin/nvcc", "~/cuda"])
def test_cuda_home_as_people_write_it(machine, value):
    machine.installed("13.0")
    root = machine.toolkit("cuda", "12.4")
    assert machine.probe(CUDA_HOME=value.format(root), HOME=machine.folder)["cuda"]["root"] == str(
        root
    )


def test_empty_and_misspelt_variables(machine):
    machine.installed("13.0")
    answer = machine.probe(CUDA_HOME="", CUDACXX=" ", CUDAOP_ARCH="90")
    assert answer["warnings"] == [
        "CUDAOP_ARCH is not a CudaOp setting and is ignored; the nearest is CUDAOP_ARCHITECTURES"
    ]


@pytest.mark.parametrize(
    "script, reason",
    [
        ("sleep 600", "did not answer in time"),
        ("kill -SEGV $$", "signal 11"),
        ("head -c 100000 /dev/urandom", "does not answer --version as nvcc does"),
        ("echo 'Befehl nicht gefunden' >&2; exit 127", "Befehl nicht gefunden"),
    ],
)
def test_a_broken_nvcc_is_passed_over(machine, script, reason):
    machine.installed("13.0")
    broken = machine.write("bin/nvcc", f"#!/bin/sh\n{script}\n")
    start = time.monotonic()
    answer = machine.probe(CUDAOP_PROBE_TIMEOUT=1)
    assert time.monotonic() - start < 20
    assert answer["cuda"]["version"] == "13.0"
    assert reason in reason_against(answer, broken)


def test_l1_the_frameworks_cudart(machine):
    system = machine.installed("13.0") / "lib64/libcudart.so.13"
    machine.installed("12.8")
    own = machine.torch("12.8")
    answer = machine.probe("--framework=torch", "--loaded", own, "--loaded", system)
    assert answer["cuda"]["cudart_link_flags"] == [f"-L{own.parent}", "-l:libcudart.so.12"]
    assert warned(answer, own, system)


def test_the_loaded_cudart_wins(machine):
    loaded = machine.toolkit("elsewhere", "12.4") / "lib64/libcudart.so.12"
    assert (
        machine.probe("--loaded", loaded, CUDA_HOME=machine.installed("13.0"))["cuda"]["version"]
        == "12.4"
    )


@pytest.mark.parametrize("cxx11", [False, True])
def test_l2_string_abi(machine, cxx11):
    machine.installed("13.0")
    machine.torch("13.0", cxx11=cxx11)
    commands = machine.json(
        "build",
        "op",
        machine.write("a.cu"),
        machine.write("b.cpp"),
        "--framework=torch",
        "--dry-run",
    )["commands"]
    assert all(f"-D_GLIBCXX_USE_CXX11_ABI={int(cxx11)}" in command for command in commands[:2])


def test_when_an_optional_op_goes_without_cuda(machine):
    def has_cuda(*options, **env):
        source = machine.write("op.cu", "#if CUDAOP_WITH_CUDA\n#endif\n")
        command = machine.json(
            "build", "op", source, "--cuda-optional", "--dry-run", *options, **env
        )["commands"][0]
        assert ("-DCUDAOP_WITH_CUDA=1" in command) == command[0].endswith("nvcc")
        return "-DCUDAOP_WITH_CUDA=0" not in command

    assert not has_cuda("-o", "op.so")
    machine.gpus(86)
    assert "no usable CUDA toolkit" in machine.refusal("--cuda-optional")
    machine.installed("13.0")
    assert has_cuda()
    assert not has_cuda(DISABLE_CUDA="1")
    assert has_cuda(CUDAOP_DISABLE_CUDA="off")
    assert not has_cuda(CUDA_VISIBLE_DEVICES="-1")
    assert has_cuda("-o", "op.so", CUDA_VISIBLE_DEVICES="")
    machine.torch(None)
    assert not has_cuda("--framework=torch")
    assert "built without CUDA" in machine.refusal("--framework=torch")
    assert (
        "switched off by DISABLE_CUDA=1"
        in machine.cudaop("build", "op", "op.cu", status=3, DISABLE_CUDA=1).text
    )


def test_doctor_lists_the_losers_and_the_remedy(machine):
    machine.installed("12.4")
    machine.torch("13.0")
    machine.gpus(86)
    page = machine.cudaop("doctor", "--framework=torch", status=3, CUDA_HOME="/gone").stdout
    for part in (
        "CUDA_HOME=/gone",
        "cuda-12.4",
        "g++ 11.1.0",
        "Fake 0: compute capability 8.6",
        "torch 2.11.0",
    ):
        assert part in page
    assert "cudaop fetch cuda-13.0" in page.split("To mend")[1]
