#include "model/view.hpp"

#include "base/error.hpp"
#include "model/machine_json.hpp"

namespace cudaop::core {

ViewTargets view_targets(const Environment& environment) {
  const std::string text = environment.get(view_targets_variable).value_or("");
  const bool narrows = starts_with(text, "only ");
  return {text.substr(narrows ? 5 : 0), narrows};
}

Path view_file(const Path& folder) { return folder / "view.json"; }

std::string view_text(const View& view) {
  return to_text(Json{{"format", 1},
                      {"toolchain", view.toolchain},
                      {"nvcc", view.nvcc},
                      {"c_compiler", view.c_compiler},
                      {"cxx_compiler", view.cxx_compiler}});
}

View read_view(const Path& folder) {
  try {
    const Json json = read_document(view_file(folder), "toolkit view", 1);
    View view{folder, json.at("toolchain").get<Toolchain>(), json.at("nvcc").get<Strings>(),
              json.at("c_compiler").get<Strings>(), json.at("cxx_compiler").get<Strings>()};
    if (view.toolchain.cuda) return view;
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  throw Error(Failure::input, "the toolkit view " + folder.string() + " cannot be read",
              "run `cudaop run` or `cudaop env` again");
}

void leave_view(Environment& environment, const View& view) {
  const Cuda& cuda = *view.toolchain.cuda;
  auto& variables = environment.variables;
  variables.erase(view_variable);
  if (environment.get("CCACHE_DISABLE") == ccache_disabled_for_view)
    variables.erase("CCACHE_DISABLE");
  for (auto& [name, value] : variables) {
    if (value == view.folder.string()) {
      value = cuda.toolkit.root.string();
    } else if (value == (view.bin() / "nvcc").string()) {
      value = cuda.nvcc().path.string();
    } else if (name != "PATH" && is_within(value, view.bin().string())) {
      value = shell_line(ends_with(value, "++") ? view.cxx_compiler : view.c_compiler);
    }
  }
  Strings path = to_strings(environment.paths("PATH"));
  std::erase(path, view.bin().string());
  variables["PATH"] = join(path, ":");
}

}  // namespace cudaop::core
