# Set up with the native file that `cudaop probe --format meson` prints.
project('starter', 'cpp', 'cuda', meson_version: '>=1.0', default_options: ['buildtype=release'])

python = import('python').find_installation(pure: false)
package = python.get_install_dir() / 'starter'

op = shared_module(
  'starter',
  'starter.cu',
  dependencies: dependency('cudaop-cudart'),
  install: true,
  install_dir: package,
)

custom_target(
  input: op,
  output: 'libstarter.so.cudaop.json',
  command: [find_program('cudaop'), 'package', '@INPUT@', '--with-sources'],
  install: true,
  install_dir: package,
  install_tag: 'runtime',
)

python.install_sources('src/starter/__init__.py', subdir: 'starter')
