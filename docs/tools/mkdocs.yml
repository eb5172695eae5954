# For .ci/site, which lays out the pages as they lie in the repository.
site_name: CudaOp
docs_dir: ../../build/pages
site_dir: ../../build/site
use_directory_urls: false
exclude_docs: |
  docs/tools/*
  !site.css
extra_css: [docs/tools/site.css]
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy, search.highlight]
markdown_extensions: [pymdownx.superfences, pymdownx.highlight]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start: README.md
  - Guides:
      - docs/guides/install.md
      - docs/guides/sharing.md
      - docs/guides/build-speed.md
      - docs/guides/cmake.md
      - docs/guides/meson.md
      - docs/guides/write-an-op.md
      - docs/guides/fast-kernels.md
      - docs/guides/packaging.md
      - docs/guides/cluster.md
  - Concepts:
      - docs/concepts/toolchain.md
      - docs/concepts/cache.md
      - docs/concepts/glossary.md
      - docs/concepts/architecture.md
  - Reference:
      - docs/reference/troubleshooting.md
      - docs/reference/commands.md
      - docs/reference/variables.md
      - docs/reference/python.md
      - docs/reference/cmake.md
      - docs/reference/installing.md
      - docs/reference/run.md
      - docs/reference/build-systems.md
      - docs/reference/ops.md
      - docs/reference/kernels.md
      - docs/reference/runtime.md
      - docs/reference/packages.md
      - docs/reference/platforms.md
      - docs/reference/formats.md
      - docs/reference/performance.md
      - docs/reference/comparison.md
  - Project: [CONTRIBUTING.md, CHANGELOG.md]
