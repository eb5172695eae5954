project('plain_axpy', 'cpp', meson_version: '>=1.0')

cudaop = find_program('cudaop')
python = import('python').find_installation(pure: false)

axpy = custom_target(
  input: 'axpy.cu',
  output: ['libaxpy.so', 'libaxpy.so.cudaop.json'],
  depfile: 'axpy.d',
  command: [
    cudaop, 'build', 'axpy', '@INPUT@', '-o', '@OUTPUT0@', '--depfile', '@DEPFILE@',
    '--build-type', get_option('buildtype'), '--package', '--with-sources',
  ],
  install: true,
  install_dir: python.get_install_dir() / 'plain_axpy',
  install_tag: 'runtime',
)

python.install_sources('plain_axpy/__init__.py', subdir: 'plain_axpy')
