#include "answer.hpp"

#include "base/hash.hpp"
#include "base/json.hpp"
#include "command.hpp"
#include "inspect/fatbin.hpp"
#include "inspect/torch_namespaces.hpp"

namespace cudaop {

Json library_answer(const ElfFile& library, const Recipe& recipe) {
  const TorchNamespaces namespaces =
      recipe.framework == FrameworkKind::torch ? torch_namespaces(library) : TorchNamespaces();
  return {{"schema", 1},
          {"name", recipe.name},
          {"library", library.path()},
          {"hash", hash_file(library.path())},
          {"framework", to_string(recipe.framework)},
          {"python_module", recipe.python_module},
          {"architectures", cmake_names(all_targets(read_fatbins(library)))},
          {"torch_namespaces", {{"defined", namespaces.defined}, {"owned", namespaces.owned}}}};
}

void print_answer(const Json& answer, const std::string& format) {
  if (format != "fields") return print(to_text(answer));
  std::string text;
  const Json leaves = answer.flatten();
  for (const auto& [key, value] : leaves.items()) {
    if (!value.is_null())
      text += key.substr(1) + '\0' + (value.is_string() ? value.get<std::string>() : value.dump()) +
              '\0';
  }
  print(text);
}

}  // namespace cudaop
