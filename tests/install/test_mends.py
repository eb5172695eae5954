"""Old packages on a new stack, and the checks before an install."""

import shutil

import pytest
from support import resources
from support.box import COMPILE, INCOMPATIBLE, KERNEL
from support.packages import (
    MODULE,
    nvcc_package,
    plain_package,
    publish_sources,
    publish_wheel,
    value_of,
)

pytestmark = pytest.mark.standard
VALUE = 'extern "C" int value() { return 3; }'
OLD_SETUP = """
    import os, pkg_resources, torch
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension
    assert os.getenv("OLD_FORCE_BUILD", "FALSE") == "TRUE"
    assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
    flags = {"cxx": ["-std=c++17"], "nvcc": ["-std=c++14"]}
    op = CUDAExtension("old", ["module.cpp", "k.cu"], extra_compile_args=flags,
                       libraries=["nvjpeg"], extra_link_args=["-Wl,--as-needed", "-lcuda"])
    setup(name="old", version="1", ext_modules=[op], cmdclass={"build_ext": BuildExtension})
    """
OLD_KERNELS = """
    #include <cub/util_macro.cuh>
    #include <nvjpeg.h>
    __global__ void fill(int* out) { *out = 1; }
    extern "C" int value() { int major = 0; nvjpegGetProperty(MAJOR_VERSION, &major); return major; }
    """


def test_a_package_with_every_sign_of_age(user):
    user.write("old/setup.py", OLD_SETUP)
    user.write("old/k.cu", OLD_KERNELS)
    user.write("old/module.cpp", "#include <c10/util/intrusive_ptr.h>" + MODULE % ("old", "old"))
    text = user.cudaop("install", "--arch=9.0", "./old").text
    for said in ("OLD_FORCE_BUILD=TRUE", "setuptools<81", "is shown those of --arch", "need C++20"):
        assert text.count(said) == 1
    assert "downloading libnvjpeg-dev" in text
    assert "downloading cuda-driver-dev" in text
    shutil.rmtree(user / "cache")
    # The copy of nvJPEG has code for that GPU, but the package has none.
    user.cudaop("doctor", "--packages", "--arch=8.0", status=INCOMPATIBLE)
    assert value_of(user, "old", "import torch;") == 13
    assert user.targets(next(user.site.glob("old.*.so"))) == ["90-real"]


def test_commands_are_mended_under_run_and_only_after_a_failure(user):
    include = (
        resources.site_packages(resources.torch_python(resources.NEWEST_TORCH)) / "torch/include"
    )
    user.write(
        "old.cpp",
        """
        #include <ATen/Dispatch.h>
        #include <ATen/core/DeprecatedTypeProperties.h>
        int width(const at::DeprecatedTypeProperties& type) {
          return AT_DISPATCH_FLOATING_TYPES(type, "width", [] { return int{sizeof(scalar_t)}; });
        }
        """,
    )
    user.write("forgetful.cu", "__global__ void k(std::uintptr_t*, float* x) { *x = FLT_MAX; }")
    user.write("sound.cpp", "static_assert(__cplusplus == 201402); int concept, requires;")
    script = '$CXX -std=c++14 -I"$0" -c old.cpp && nvcc -c forgetful.cu && $CXX -std=c++14 -I"$0" -c sound.cpp'
    for counts in ("compiled: 3, from the cache: 0", "compiled: 0, from the cache: 3"):
        text = user.cudaop("run", "--arch=9.0", "--", "sh", "-c", script, include).text
        assert counts in text
        assert "error" not in text
        for said in ("need C++20", "takes x.type() again", "<cstdint> is", "<cfloat> is"):
            assert text.count(said) == 1

    user.write("older.cpp", "#include <THC/THC.h>")
    text = user.cudaop("run", "--", "g++", "-c", "older.cpp", status=1).text
    assert "the newest torch that has them is 1.10" in text


def test_what_would_not_work_is_not_installed(user):
    def refusal(folder, status):
        return user.cudaop("install", "--arch=9.0", folder, status=status).text

    left_out = plain_package(user, "left_out", {"k.cu": KERNEL}, "# CUDAExtension")
    assert "it came out with no kernels" in refusal(left_out, COMPILE)
    tolerant = nvcc_package(user, "tolerant", KERNEL, "-arch=sm_90")
    user.write(tolerant / "bad.cu", "wrong")
    setup = tolerant / "setup.py"
    setup.write_text("import os; os.system('nvcc -c bad.cu')\n" + setup.read_text())
    assert "bad.cu(1): error" in refusal(tolerant, COMPILE)
    unresolved = nvcc_package(user, "unresolved", KERNEL + "int gone(); int x = gone();")
    assert "uses gone, which nothing defines" in refusal(unresolved, INCOMPATIBLE)
    other_gpu = nvcc_package(
        user, "other_gpu", KERNEL + VALUE, "-gencode=arch=compute_80,code=sm_80"
    )
    text = refusal(other_gpu, INCOMPATIBLE)
    assert "does not run on a GPU of 9.0" in text
    assert not list(user.site.glob("*.dist-info"))

    name, value = text.split(" export ")[1].split("=", 1)
    user.cudaop("install", "--arch=9.0", other_gpu, **{name: value})
    assert value_of(user, "other_gpu") == 3


def for_another_torch(box, name):
    torch = resources.site_packages(resources.torch_python(resources.NEWEST_TORCH)) / "torch/lib"
    box.write("gone.cpp", "namespace c10 { int gone(); } int x = c10::gone();")
    link = ["-Wl,--no-as-needed", f"-L{torch}", "-lc10"]
    box.run("g++", "-shared", "-fPIC", "gone.cpp", *link, "-o", "gone.so")
    return publish_wheel(box, name, files={f"{name}.so": (box / "gone.so").read_bytes()})


def test_a_stale_extension_is_excused_only_by_another_build_of_itself(user):
    for_another_torch(user, "unused")
    user.write("k.cu", KERNEL)
    nvcc = ["nvcc", "-shared", "-Xcompiler=-fPIC", "k.cu", "-o", "good.so"]
    user.cudaop("run", "--arch=9.0", "--", *nvcc)
    good, stale = ((user / name).read_bytes() for name in ("good.so", "gone.so"))
    wheels = [
        publish_wheel(user, "both", files={"op_torch28.so": stale, "op_torch216.so": good}),
        publish_wheel(user, "jaxed", files={"backward.so": stale, "forward.so": good}),
    ]
    user.run("python", "-m", "pip", "install", *wheels)
    text = user.cudaop("doctor", "--packages", "--arch=9.0", status=INCOMPATIBLE).text
    assert "Packages that fit both 1 Packages that do not fit jaxed 1: backward.so was" in text


def test_the_doctor_lists_misfits_and_its_fix_mends_them(user):
    wheel = for_another_torch(user, "stale")
    user.run("python", "-m", "pip", "install", wheel)
    text = user.cudaop("doctor", "--packages", status=INCOMPATIBLE).text
    assert "it came as a wheel file" in text
    assert "stale==1" not in text
    user.run("python", "-m", "pip", "install", "--force-reinstall", "stale")
    publish_sources(user, plain_package(user, "stale", {"a.cpp": VALUE}))
    user.cudaop("install", "--arch=9.0", nvcc_package(user, "hopper", KERNEL, "-arch=sm_90"))
    text = user.cudaop("doctor", "--packages", "--arch=9.0", status=INCOMPATIBLE).text
    assert "Packages that fit hopper 1 Packages that do not fit stale 1: " in text
    assert "stale.so was built for another torch" in text

    error = user.cudaop("doctor", "--packages", "--arch=8.0", status=INCOMPATIBLE)
    assert "does not run on a GPU of 8.0" in error.text
    assert error.text.endswith(
        f"fix: cudaop install --no-deps --arch=8.0 {user / 'hopper'} stale==1"
    )
    text = user.run("sh", "-c", text.split("fix: ")[1]).text
    assert "stale-1-py3-none-any.whl is not taken" in text
    assert value_of(user, "stale") == 3
    user.cudaop("doctor", "--packages", "--arch=9.0")
