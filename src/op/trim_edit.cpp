#include "op/trim_edit.hpp"

namespace cudaop::core {

Edit<Compile> trim_torchs_headers(const Toolchain& toolchain, const Environment& environment) {
  const auto& framework = toolchain.framework;
  const bool applies = framework && framework->kind == FrameworkKind::torch &&
                       toolchain.host.family == CompilerFamily::gcc &&
                       toolchain.cxx_compiler().family == CompilerFamily::gcc &&
                       is_true(environment.get("CUDAOP_TRIM").value_or("1"));
  const Paths folders = applies ? framework->include_dirs : Paths();
  const auto change = [folders](Compile& compile) {
    if (folders.empty() ||
        (compile.language != Language::cxx && compile.language != Language::cuda))
      return;
    compile.trimmed_dirs = folders;
    compile.identity.emplace_back("trimmed by " CUDAOP_VERSION);
  };
  return {"trim torch's headers", "a source needs little of them", change};
}

}  // namespace cudaop::core
