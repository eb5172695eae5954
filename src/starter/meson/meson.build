project('starter', 'cpp', meson_version: '>=1.0', default_options: ['buildtype=release'])

cudaop = find_program('cudaop')
python = import('python').find_installation(pure: false)

custom_target(
  input: 'starter.cu',
  output: ['libstarter.so', 'libstarter.so.cudaop.json'],
  depfile: 'starter.d',
  command: [
    cudaop, 'build', 'starter', '@INPUT@', '-o', '@OUTPUT0@', '--depfile', '@DEPFILE@',
    '--build-type', get_option('buildtype'), '--package', '--with-sources',
  ],
  install: true,
  install_dir: python.get_install_dir() / 'starter',
  install_tag: 'runtime',
)

python.install_sources('src/starter/__init__.py', subdir: 'starter')
