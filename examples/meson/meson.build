# Set up with the native file that `cudaop probe --format meson` prints.
project('plain_axpy', 'cpp', 'cuda', meson_version: '>=1.0', default_options: ['buildtype=release'])

python = import('python').find_installation(pure: false)
package = python.get_install_dir() / 'plain_axpy'

op = shared_module(
  'axpy',
  'axpy.cu',
  dependencies: dependency('cudaop-cudart'),
  install: true,
  install_dir: package,
)

custom_target(
  input: op,
  output: 'libaxpy.so.cudaop.json',
  command: [find_program('cudaop'), 'package', '@INPUT@', '--with-sources'],
  install: true,
  install_dir: package,
  install_tag: 'runtime',
)

python.install_sources('plain_axpy/__init__.py', subdir: 'plain_axpy')
