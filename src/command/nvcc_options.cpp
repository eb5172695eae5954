#include "command/tables.hpp"

namespace cudaop::core {

// Every option that the --help of CUDA 12.0 to 13.5 lists, and the unlisted ones in common use.
std::vector<OptionGroup> nvcc_options() {
  using namespace effect;
  return {
      {"-c|--compile -dc|--device-c -dw|--device-w", Takes::nothing, Meaning::product, 0, ".o"},
      {"-ptx|--ptx", Takes::nothing, Meaning::product, 0, ".ptx"},
      {"-cubin|--cubin", Takes::nothing, Meaning::product, 0, ".cubin"},
      {"-fatbin|--fatbin", Takes::nothing, Meaning::product, 0, ".fatbin"},
      {"-E|--preprocess -M|--generate-dependencies -MM|--generate-nonsystem-dependencies "
       "-dlink|--device-link -cuda|--cuda -optix-ir|--optix-ir -ltoir|--ltoir -link|--link "
       "-lib|--lib -run|--run -clean|--clean-targets -code-ls|--list-gpu-code "
       "-arch-ls|--list-gpu-arch -h|--help -V|--version --dryrun|-dryrun",
       Takes::nothing, Meaning::other_job},
      {"-o|--output-file", Takes::value, Meaning::output, apart},
      {"-x|--x", Takes::value, Meaning::language, apart},
      {"-std|--std", Takes::value, Meaning::standard},
      {"-O|--optimize", Takes::value, Meaning::optimisation},

      {"-MD|--generate-dependencies-with-compile", Takes::nothing, Meaning::depfile},
      {"-MMD|--generate-nonsystem-dependencies-with-compile", Takes::nothing,
       Meaning::depfile_without_system_headers},
      {"-MF|--dependency-output", Takes::value, Meaning::depfile_name, apart},
      {"-MT|--dependency-target-name", Takes::value, Meaning::depfile_form, apart},
      {"-MP|--generate-dependency-targets", Takes::nothing, Meaning::depfile_form},

      {"-I|--include-path", Takes::list, Meaning::include_dir},
      {"-isystem|--system-include", Takes::list, Meaning::other_include_dir, apart},
      {"-include|--pre-include", Takes::list, Meaning::forced_include, apart},
      {"-D|--define-macro -U|--undefine-macro", Takes::list, Meaning::macro},
      {"-l|--library", Takes::list, Meaning::library},
      {"-L|--library-path", Takes::list, Meaning::library_dir},

      {"-arch|--gpu-architecture", Takes::value, Meaning::gpu_code},
      {"-code|--gpu-code -gencode|--generate-code", Takes::list, Meaning::gpu_code},
      {"-ccbin|--compiler-bindir", Takes::value, Meaning::host_compiler, apart},
      {"-Xcompiler|--compiler-options", Takes::list, Meaning::to_host},
      {"-optf|--options-file", Takes::list, Meaning::options_file},
      {"-Xptxas|--ptxas-options -Xnvlink|--nvlink-options -Xcudafe|--cudafe-options "
       "-Xcicc|--cicc-options -Xfatbin|--fatbin-options",
       Takes::list, Meaning::plain, may_name_file | apart},
      {"-Xlinker|--linker-options -Xarchive|--archive-options -Werror|--Werror", Takes::list,
       Meaning::plain, apart},
      {"-target-dir|--target-directory", Takes::value, Meaning::plain, apart},

      {"-g|--debug -G|--device-debug -lineinfo|--generate-line-info -src-in-ptx|--source-in-ptx",
       Takes::nothing, Meaning::plain, records_paths},
      {"-pg|--profile", Takes::nothing, Meaning::plain, links_too},
      {"--sanitize|-sanitize --fdevice-sanitize|-fdevice-sanitize", Takes::value, Meaning::plain,
       records_paths},

      {"--keep|-keep|--save-temps|-save-temps", Takes::nothing, Meaning::plain,
       uncacheable | writes_files},
      {"--fdevice-time-trace|-fdevice-time-trace", Takes::value, Meaning::plain,
       uncacheable | writes_files},
      {"--time|-time -odir|--output-directory -ldir|--libdevice-directory "
       "-idp|--input-drive-prefix -ddp|--dependency-drive-prefix -dp|--drive-prefix",
       Takes::value, Meaning::plain, uncacheable},
      // These print temporary names, or take the toolkit's parts from elsewhere.
      {"-v|--verbose -v2|--verbose2 -noprof|--dont-use-profile", Takes::nothing, Meaning::unknown},
      {"--qpp-config|-qpp-config", Takes::value, Meaning::unknown},

      {"--objdir-as-tempdir|-objtemp -dlto|--dlink-time-opt "
       "-allow-unsupported-compiler|--allow-unsupported-compiler "
       "-forward-unknown-to-host-compiler|--forward-unknown-to-host-compiler "
       "-forward-unknown-to-host-linker|--forward-unknown-to-host-linker "
       "-forward-unknown-opts|--forward-unknown-opts -lto|--lto -gen-opt-lto|--gen-opt-lto "
       "-shared|--shared -m64|--m64 -Wreorder|--Wreorder "
       "-Wdefault-stream-launch|--Wdefault-stream-launch "
       "-Wmissing-launch-bounds|--Wmissing-launch-bounds "
       "-Wext-lambda-captures-this|--Wext-lambda-captures-this "
       "-Wno-deprecated-declarations|--Wno-deprecated-declarations "
       "-Wno-deprecated-gpu-targets|--Wno-deprecated-gpu-targets --use-local-env|-use-local-env "
       "--force-cl-env-setup|-force-cl-env-setup "
       "--expt-relaxed-constexpr|-expt-relaxed-constexpr --extended-lambda|-extended-lambda "
       "--expt-extended-lambda|-expt-extended-lambda --fdevice-syntax-only|-fdevice-syntax-only "
       "--use_fast_math|-use_fast_math --extra-device-vectorization|-extra-device-vectorization "
       "--keep-device-functions|-keep-device-functions --restrict|-restrict "
       "--no-compress|-no-compress --jobserver|-jobserver "
       "--skip-ptx-semantics-check|-skip-ptx-semantics-check -noeh|--no-exceptions "
       "-nohdinitlist|--no-host-device-initializer-list "
       "-nohdmoveforward|--no-host-device-move-forward --no-align-double "
       "-nodlink|--no-device-link -w|--disable-warnings -res-usage|--resource-usage "
       "-ewp|--extensible-whole-program -astoolspatch|--compile-as-tools-patch "
       "-err-no|--display-error-number -no-err-no|--no-display-error-number "
       "-aug-hls|--augment-host-linker-script -r|--relocatable-link|--host-relocatable-link "
       "-reloc-ptx|--relocatable-ptx"},
      {"-rdc|--relocatable-device-code --threads|-t --machine|-m -arbin|--archiver-binary "
       "-Ofc|--Ofast-compile -hls|--host-linker-script -brief-diag|--brief-diagnostics "
       "-jtd|--jump-table-density --keep-dir|-keep-dir --cudart|-cudart --cudadevrt|-cudadevrt "
       "--dopt|-dopt --ftemplate-backtrace-limit|-ftemplate-backtrace-limit "
       "--ftemplate-depth|-ftemplate-depth "
       "--static-global-template-stub|-static-global-template-stub "
       "--device-entity-has-hidden-visibility|-device-entity-has-hidden-visibility "
       "--split-compile|-split-compile --split-compile-extended|-split-compile-extended "
       "--maxrregcount|-maxrregcount --ftz|-ftz --prec-div|-prec-div --prec-sqrt|-prec-sqrt "
       "--fmad|-fmad --default-stream|-default-stream "
       "--device-stack-protector|-device-stack-protector --compress-mode|-compress-mode "
       "--frandom-seed|-frandom-seed",
       Takes::value},
      {"-opt-info|--optimization-info --entries|-e --run-args|-run-args --diag-error|-diag-error "
       "--diag-suppress|-diag-suppress --diag-warn|-diag-warn",
       Takes::list},

      // From CUDA 13.3 on.
      {"-tilebc|--tilebc -tilecubin|--tilecubin -tilefatbin|--tilefatbin", Takes::nothing,
       Meaning::other_job},
      {"-Wconversion|--Wconversion --concat|-concat --enable-tile|-enable-tile --prune|-prune "
       "-safety-compat|--safety-compatibility --simt-only|-simt-only --tile-only|-tile-only "
       "--utf-8|-utf-8"},
      {"-fmax-errors|--fmax-errors --tile-preview|-tile-preview --version-ident|-dQ "
       "--fdevice-time-trace-granularity|-fdevice-time-trace-granularity",
       Takes::value},
      {"-stdlib|--stdlib", Takes::value, Meaning::plain, links_too},
      {"--apply-controls|-apply-controls", Takes::value, Meaning::plain, reads_file},
      {"-Xnvprune|--nvprune-options -Xtileiras|--tileiras-options", Takes::list, Meaning::plain,
       may_name_file | apart},
  };
}

}  // namespace cudaop::core
