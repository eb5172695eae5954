"""Tiny projects that use what CMake's manual offers a CUDA target.

In each, `op(...)` adds the target `@` from those sources, and `@dep` is free for a second target.
"""

IS_CUDA = "$<COMPILE_LANGUAGE:CUDA>"


def with_properties(properties, sources="a.cu"):
    return f"op({sources})\nset_target_properties(@ PROPERTIES {properties})"


def with_variable(setting, sources="a.cu"):
    return f"set({setting})\nop({sources})"


def inheriting(command, sources="a.cu"):
    return f"add_library(@dep INTERFACE)\n{command}\nop({sources})\ntarget_link_libraries(@ PRIVATE @dep)"


def defining(*expressions):
    values = " ".join(f'"V{i}=[{one}]"' for i, one in enumerate(expressions))
    return f"op(a.cu c.cpp)\ntarget_compile_definitions(@ PRIVATE {values})"


def with_static_library(properties, own="FOLDER ops"):
    return f"""
        add_library(@dep STATIC b.cu)
        set_target_properties(@dep PROPERTIES POSITION_INDEPENDENT_CODE ON {properties})
        {with_properties(own, "c.cpp")}
        target_link_libraries(@ PRIVATE @dep)
        """


CASES = {
    # Target properties.
    "architectures": with_properties('CUDA_ARCHITECTURES "86;90-virtual"'),
    "architectures_off": with_properties(
        "CUDA_ARCHITECTURES OFF COMPILE_OPTIONS -gencode=arch=compute_86,code=sm_86"
    ),
    "standard": with_properties("CUDA_STANDARD 14 CUDA_STANDARD_REQUIRED ON"),
    "extensions": with_properties("CUDA_STANDARD 17 CUDA_EXTENSIONS OFF"),
    "standard_of_cxx": with_properties("CXX_STANDARD 17 CXX_EXTENSIONS OFF", "a.cu c.cpp"),
    "separable": with_properties("CUDA_SEPARABLE_COMPILATION ON"),
    "resolved": with_properties("CUDA_RESOLVE_DEVICE_SYMBOLS ON"),
    "shared_runtime": with_properties("CUDA_RUNTIME_LIBRARY Shared"),
    "runtime_by_expression": with_properties(
        "CUDA_RUNTIME_LIBRARY $<IF:$<CONFIG:Release>,Shared,Static>"
    ),
    # CMake allows these only on object libraries, and the later ones from 3.27.
    "other_products": """
        op(c.cpp)
        add_library(@dep OBJECT b.cu)
        set_target_properties(@dep PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 80-virtual)
        if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.27)
          foreach(product CUBIN FATBIN OPTIX)
            add_library(@${product} OBJECT EXCLUDE_FROM_ALL b.cu)
            set_target_properties(@${product} PROPERTIES CUDA_${product}_COMPILATION ON)
          endforeach()
        endif()
        """,
    "visibility": with_properties("CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON"),
    "warnings_as_errors": with_properties("COMPILE_WARNING_AS_ERROR ON"),
    "flags_property": with_properties('COMPILE_FLAGS "--use_fast_math -DA=1" DEFINE_SYMBOL MINE'),
    "unity": with_properties("UNITY_BUILD ON", "a.cu b.cu"),
    # Variables.
    "architectures_variable": with_variable("CMAKE_CUDA_ARCHITECTURES 75-virtual 89-real"),
    "standard_variable": "set(CMAKE_CUDA_STANDARD_REQUIRED ON)\nset(CMAKE_CUDA_EXTENSIONS OFF)\n"
    + with_variable("CMAKE_CUDA_STANDARD 14"),
    "separable_variable": "set(CMAKE_CUDA_RESOLVE_DEVICE_SYMBOLS ON)\n"
    + with_variable("CMAKE_CUDA_SEPARABLE_COMPILATION ON"),
    "runtime_variable": with_variable("CMAKE_CUDA_RUNTIME_LIBRARY Shared"),
    "visibility_variable": with_variable("CMAKE_CUDA_VISIBILITY_PRESET protected"),
    "flags": with_variable('CMAKE_CUDA_FLAGS "-Xptxas -O2 -Xcompiler=-Wall,-Wextra -DB=2"'),
    "flags_set_later": 'op(a.cu)\nstring(APPEND CMAKE_CUDA_FLAGS " --maxrregcount=40")',
    "flags_of_a_type": with_variable("CMAKE_CUDA_FLAGS_RELEASE -O2"),
    "flags_of_a_type_extended": with_variable(
        'CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE} -lineinfo"'
    ),
    "flags_of_a_type_edited": 'op(a.cu)\nstring(REPLACE -DNDEBUG "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")',
    "gencode_in_flags": with_variable('CMAKE_CUDA_FLAGS "-gencode arch=compute_86,code=sm_86"'),
    "standard_folders": with_variable("CMAKE_CUDA_STANDARD_INCLUDE_DIRECTORIES ${inc}"),
    "current_folder": with_variable("CMAKE_INCLUDE_CURRENT_DIR ON"),
    "what_cmake_found": """
        op(a.cu)
        string(SHA1 all "${CMAKE_CUDA_COMPILER_ID} ${CMAKE_CUDA_COMPILER_VERSION} ${CMAKE_CUDA_COMPILE_FEATURES}
          ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES} ${CMAKE_CUDA_BYTE_ORDER}")
        target_compile_definitions(@ PRIVATE FOUND=${all})
        """,
    # Generator expressions.
    "compiler_expressions": defining(
        "$<CUDA_COMPILER_ID>",
        "$<CUDA_COMPILER_ID:NVIDIA>",
        "$<CUDA_COMPILER_VERSION>",
        "$<CUDA_COMPILER_VERSION:1.0>",
    ),
    "language_expressions": defining(
        "$<COMPILE_LANGUAGE>",
        "$<COMPILE_LANGUAGE:C,CUDA>",
        "$<COMPILE_LANG_AND_ID:CUDA,NVIDIA,Clang>",
        "$<COMPILE_FEATURES:cuda_std_11>",
        "$<CONFIG>",
    ),
    "link_expressions": with_properties("CUDA_SEPARABLE_COMPILATION ON")
    + "\ntarget_link_options(@ PRIVATE $<DEVICE_LINK:-Xnvlink=-w> $<HOST_LINK:LINKER:-z,now>"
    " $<$<LINK_LANGUAGE:CXX>:$<HOST_LINK:-s>>)",
    "source_by_expression": "op(c.cpp $<$<CONFIG:Release>:a.cu> $<$<CONFIG:Debug>:b.cu>)",
    # What a target inherits.
    "folder": f"""
        add_compile_definitions($<{IS_CUDA}:FOR_CUDA> $<$<COMPILE_LANGUAGE:CXX>:FOR_CXX>)
        add_compile_options($<{IS_CUDA}:--expt-relaxed-constexpr>)
        include_directories(SYSTEM ${{inc}})
        add_link_options(LINKER:--as-needed)
        op(a.cu c.cpp)
        """,
    "folder_set_later": "op(a.cu)\nadd_definitions(-DLATE=1)\ninclude_directories(BEFORE ${inc})",
    "options": inheriting(
        f'target_compile_options(@dep INTERFACE "$<{IS_CUDA}:SHELL:-Xcudafe --display_error_number>"'
        f' "$<$<AND:{IS_CUDA},$<CUDA_COMPILER_ID:NVIDIA>>:--extended-lambda>" -fno-strict-aliasing)',
        "a.cu c.cpp",
    ),
    "folders": inheriting(
        "target_include_directories(@dep SYSTEM INTERFACE $<BUILD_INTERFACE:${inc}>)"
    ),
    "features": inheriting("target_compile_features(@dep INTERFACE cuda_std_17)"),
    "interface_source": inheriting("target_sources(@dep INTERFACE a.cu)", "c.cpp"),
    "imported": f"""
        add_library(@::far INTERFACE IMPORTED)
        set_target_properties(@::far PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${{inc}}
          INTERFACE_COMPILE_DEFINITIONS $<{IS_CUDA}:FAR> INTERFACE_SOURCES ${{CMAKE_CURRENT_SOURCE_DIR}}/a.cu)
        op(c.cpp)
        target_link_libraries(@ PRIVATE $<$<CONFIG:Release>:@::far>)
        """,
    "link_only": """
        add_library(@dep INTERFACE)
        target_compile_definitions(@dep INTERFACE UNSEEN)
        add_library(@between INTERFACE)
        target_link_libraries(@between INTERFACE $<LINK_ONLY:@dep>)
        op(a.cu)
        target_link_libraries(@ PRIVATE @between)
        """,
    "static_library": with_static_library("CUDA_SEPARABLE_COMPILATION ON"),
    "resolved_library": with_static_library(
        "CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON",
        "CUDA_RESOLVE_DEVICE_SYMBOLS OFF",
    ),
    "object_library": """
        add_library(@dep OBJECT b.cu)
        set_target_properties(@dep PROPERTIES POSITION_INDEPENDENT_CODE ON)
        op(c.cpp $<TARGET_OBJECTS:@dep>)
        """,
    # Source properties.
    "source_properties": """
        op(a.cu)
        set_source_files_properties(a.cu PROPERTIES COMPILE_OPTIONS --fmad=false COMPILE_DEFINITIONS OWN=1
          INCLUDE_DIRECTORIES ${inc} COMPILE_FLAGS -G)
        """,
    "cpp_as_cuda": "op(c.cpp)\nset_source_files_properties(c.cpp PROPERTIES LANGUAGE CUDA)",
    "header_only": "op(a.cu b.cu)\nset_source_files_properties(b.cu PROPERTIES HEADER_FILE_ONLY ON)",
}
