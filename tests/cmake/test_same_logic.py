"""One recipe gives the same commands and GPU code through CMake and at run time."""

import pytest
from support.commands import RECIPE_ARGUMENTS, commands_run, write_recipe_sources


@pytest.mark.parametrize("cudart", ["static", "shared"])
def test_cmake_and_runtime_path_agree(box, cudart):
    write_recipe_sources(box)
    box.project(
        f"""
        set(CMAKE_CXX_STANDARD 20)
        add_cuda_op(op SOURCES op.cu bind.cpp ARCHITECTURES 8.0 9.0+PTX CUDART {cudart} INCLUDE_DIRECTORIES inc
          DEFINITIONS SIZE=3 CUDA_OPTIONS --use_fast_math CXX_OPTIONS -Wall LINK_LIBRARIES m)
        """
    )
    box.env.update(CUDAOP_VERBOSE="1", CXX="c++")
    box.configure("-DCMAKE_BUILD_TYPE=Release")
    ahead = box.make(CUDAOP_NO_CACHE=1)
    box.own_cache()
    runtime = box.cudaop("build", *RECIPE_ARGUMENTS, f"--cudart={cudart}", cwd=box / "project")
    assert commands_run(ahead) == commands_run(runtime)
    assert (
        box.targets("build/libop.so")
        == box.targets(runtime.stdout.strip())
        == ["80-real", "90-real", "90-virtual"]
    )
