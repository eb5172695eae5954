#include "command/tables.hpp"

namespace cudaop::core {

// gcc and clang. The longest name that fits a word counts, so a family is a short name that takes
// the rest of the word, and its exceptions are longer ones.
std::vector<OptionGroup> host_options() {
  using namespace effect;
  return {
      {"-c|--compile", Takes::nothing, Meaning::product, 0, ".o"},
      {"-S|--assemble", Takes::nothing, Meaning::product, 0, ".s"},
      {"-E|--preprocess -M|--dependencies -MM|--user-dependencies -fsyntax-only -emit-ast "
       "-emit-interface-stubs --analyze --precompile --version -### -dumpversion "
       "-dumpfullversion -dumpmachine -dumpspecs",
       Takes::nothing, Meaning::other_job},
      {"--help -print-|--print-", Takes::joined, Meaning::other_job},
      {"-o", Takes::joined_or_next, Meaning::output, apart},
      {"-x", Takes::joined_or_next, Meaning::language, apart},
      {"-std=|--std=", Takes::joined, Meaning::standard},
      {"-O", Takes::joined, Meaning::optimisation},

      {"-MD|--write-dependencies", Takes::nothing, Meaning::depfile},
      {"-MMD|--write-user-dependencies", Takes::nothing, Meaning::depfile_without_system_headers},
      {"-MF", Takes::joined_or_next, Meaning::depfile_name, apart},
      {"-MT -MQ", Takes::joined_or_next, Meaning::depfile_form, apart},
      {"-MP", Takes::nothing, Meaning::depfile_form},

      {"-I", Takes::joined_or_next, Meaning::include_dir},
      {"-isystem -iquote -idirafter -cxx-isystem", Takes::joined_or_next,
       Meaning::other_include_dir},
      // gcc reads this option of clang's as -isystem with a folder named "-after".
      {"-isystem-after", Takes::joined_or_next, Meaning::other_include_dir, uncacheable},
      {"-include -imacros", Takes::joined_or_next, Meaning::forced_include},
      {"-D -U", Takes::joined_or_next, Meaning::macro},
      {"-l", Takes::joined_or_next, Meaning::library},
      {"-L", Takes::joined_or_next, Meaning::library_dir},
      {"-Wl,", Takes::joined, Meaning::to_linker},
      {"-Xlinker", Takes::next, Meaning::to_linker},

      // The families, and their members with a value that is known to name no file.
      {"-W -m", Takes::joined},
      {"-f -Wa,", Takes::joined, Meaning::plain, may_name_file},
      {"-g", Takes::joined, Meaning::plain, records_paths},
      {"-fvisibility= -fdiagnostics-color= -fsanitize-recover= -ffp-contract= "
       "-fcf-protection= -frandom-seed= -fmacro-prefix-map=",
       Takes::joined},
      {"-w -g0 -pipe -ansi -pedantic|--pedantic -pedantic-errors|--pedantic-errors -undef "
       "-trigraphs -shared|--shared -static -static-libgcc -static-libstdc++ -rdynamic -pie "
       "-no-pie -s -r -nostdlib -nostartfiles -nodefaultlibs -Qunused-arguments "
       "-no-canonical-prefixes -integrated-as -no-integrated-as -H"},
      {"--param", Takes::value},
      {"-z -u", Takes::joined_or_next, Meaning::plain, apart},
      {"-ffile-prefix-map= -fdebug-prefix-map= -fprofile-prefix-map= "
       "-fdiagnostics-absolute-paths -fcoverage-mapping -fxray-instrument",
       Takes::joined, Meaning::plain, records_paths},

      {"-stdlib= --target= --gcc-toolchain= --gcc-install-dir=", Takes::joined, Meaning::plain,
       selects_tools | links_too},
      {"--sysroot", Takes::value, Meaning::plain, selects_tools | links_too},
      {"-target", Takes::next, Meaning::plain, selects_tools | links_too},
      {"-B -isysroot", Takes::joined_or_next, Meaning::plain, selects_tools},
      {"-nostdinc -nostdinc++ -nostdlibinc -nobuiltininc", Takes::nothing, Meaning::plain,
       selects_tools},
      {"-m32 -m64 -mx32", Takes::nothing, Meaning::plain, selects_tools | links_too},
      {"-march=native -mtune=native -mcpu=native", Takes::nothing, Meaning::plain, native},

      {"-pthread -pg -p -fopenmp -fopenacc -fgnu-tm -shared-libasan -shared-libsan "
       "-static-libasan -fno-lto -fno-openmp -fno-openacc -fno-profile-arcs -fno-profile-generate",
       Takes::nothing, Meaning::plain, links_too},
      {"-fopenmp= -ftree-parallelize-loops= -fno-sanitize=", Takes::joined, Meaning::plain,
       links_too},
      {"-fsanitize= -flto -fprofile-instr-generate -fmemory-profile", Takes::joined, Meaning::plain,
       links_too | records_paths},

      // The object names these files, or where its counts are to go, after its own path.
      {"--coverage|-coverage", Takes::nothing, Meaning::plain,
       writes_files | links_too | records_paths, ".gcno"},
      {"-ftest-coverage", Takes::nothing, Meaning::plain, writes_files | records_paths, ".gcno"},
      {"-fprofile-arcs -fprofile-generate", Takes::joined, Meaning::plain,
       records_output | links_too | records_paths},
      {"-gsplit-dwarf", Takes::nothing, Meaning::plain, writes_files | records_paths, ".dwo"},
      {"-fstack-usage", Takes::nothing, Meaning::plain, writes_files, ".su"},
      {"-fcallgraph-info", Takes::joined, Meaning::plain, writes_files, ".ci"},

      {"-fsanitize-ignorelist= -fsanitize-blacklist= -fsanitize-coverage-allowlist= "
       "-fsanitize-coverage-ignorelist= -fprofile-list= -frandomize-layout-seed-file=",
       Takes::joined, Meaning::plain, reads_file | records_paths},
      {"-T", Takes::joined_or_next, Meaning::plain, reads_file | apart},

      {"-save-temps|--save-temps -fdump- -ftime-trace -fsave-optimization-record "
       "-foptimization-record- -fdiagnostics-format=sarif-file -fdiagnostics-format=json-file "
       "-fdiagnostics-add-output= -fdiagnostics-set-output= -gsplit-dwarf= -fprofile-note= "
       "-fdeps- -fcompare-debug -fproc-stat-report",
       Takes::joined, Meaning::plain, uncacheable | writes_files},
      {"-fmodule -fcxx-modules -fimplicit-module -fprebuilt-module -fplugin -fpass-plugin "
       "-fprofile-use -fprofile-instr-use -fprofile-sample-use -fauto-profile "
       "-fbranch-probabilities -fmemory-profile-use -fthinlto-index -fpch- -fpreprocessed "
       "-fdirectives-only -ftime-report -fmem-report -specs=|--specs=",
       Takes::joined, Meaning::plain, uncacheable},
      {"-include-pch -ivfsoverlay -specs -wrapper -aux-info -MJ -dumpbase -dumpdir -dumpbase-ext "
       "--config -serialize-diagnostics|--serialize-diagnostics",
       Takes::next, Meaning::plain, uncacheable},

      // What these do depends on words that no table here explains, or on the command line's text.
      {"-Xclang -mllvm -Xassembler -Xpreprocessor -Xcuda-ptxas -Xarch_host -Xarch_device",
       Takes::next, Meaning::unknown, may_name_file},
      {"-Wp, -frecord-command-line -frecord-gcc-switches -grecord-command-line -fverbose-asm "
       "-fembed-",
       Takes::joined, Meaning::unknown, may_name_file},
      {"-iprefix -iwithprefix -iwithprefixbefore -imultilib", Takes::joined_or_next,
       Meaning::unknown},
      {"-v|--verbose -I-", Takes::nothing, Meaning::unknown},
  };
}

}  // namespace cudaop::core
