#include "command/tables.hpp"

namespace cudaop::core {

// The options of ld, gold, lld and mold that the cache or a check must understand. Others pass as
// unknown.
std::vector<OptionGroup> linker_options() {
  using namespace effect;
  return {
      {"-l", Takes::joined_or_next, Meaning::library},
      {"--library", Takes::value, Meaning::library},
      {"-L", Takes::joined_or_next, Meaning::library_dir},
      {"--library-path", Takes::value, Meaning::library_dir},
      {"-rpath|--rpath -rpath-link|--rpath-link -soname|--soname|-h --defsym|-defsym "
       "--wrap|-wrap -Ttext -Tdata -Tbss -Ttext-segment",
       Takes::value},
      {"-z", Takes::joined_or_next},
      {"--trace|-t --as-needed|-as-needed --no-as-needed|-no-as-needed "
       "--whole-archive|-whole-archive --no-whole-archive|-no-whole-archive "
       "--start-group|-start-group --end-group|-end-group"},
      {"--no-undefined|-no-undefined --warn-unresolved-symbols|-warn-unresolved-symbols",
       Takes::nothing, Meaning::undefined_symbols},
      {"--unresolved-symbols|-unresolved-symbols", Takes::value, Meaning::undefined_symbols},
      {"-T", Takes::joined_or_next, Meaning::plain, reads_file},
      {"--script|-script --version-script|-version-script --dynamic-list|-dynamic-list "
       "--retain-symbols-file|-retain-symbols-file --just-symbols|-just-symbols "
       "--export-dynamic-symbol-list|-export-dynamic-symbol-list "
       "--symbol-ordering-file|-symbol-ordering-file",
       Takes::value, Meaning::plain, reads_file},
      {"-Map|--Map --dependency-file|-dependency-file --out-implib|-out-implib", Takes::value,
       Meaning::plain, uncacheable},
  };
}

}  // namespace cudaop::core
