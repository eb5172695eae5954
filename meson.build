# CudaOp as a Meson subproject. Meson will not run a program that the same build makes while it
# configures, so the tool is built here and now, by its one build description.
project('cudaop', meson_version: '>=1.0')

tool = run_command('sh', '-c', 'printf %s "$CUDAOP_EXECUTABLE"', check: true).stdout()
if tool == ''
  message('building the cudaop tool, once for this build folder')
  built = run_command(
    find_program('cmake', native: true),
    '-DFOLDER=' + meson.current_build_dir(),
    '-DCMAKE_CROSSCOMPILING=' + meson.is_cross_build().to_string(),
    '-P', meson.current_source_dir() / 'cmake/detail/build_tool.cmake',
    check: false,
  )
  assert(built.returncode() == 0, built.stderr())
  tool = meson.current_build_dir() / 'tool/bin/cudaop'
endif
meson.override_find_program('cudaop', find_program(tool, native: true))

# The headers of <cudaop/load.hpp> and the like, for programs that load ops.
runtime_dep = declare_dependency(
  include_directories: include_directories('src/runtime'),
  # One header is generated when the tool is built.
  compile_args: [
    '-DCUDAOP_TOOL_PATH="' + tool + '"',
    '-I' + import('fs').parent(tool) / '../include',
  ],
  link_args: ['-ldl', '-pthread'],
)
meson.override_dependency('cudaop-runtime', runtime_dep)
