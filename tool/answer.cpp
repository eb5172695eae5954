#include "answer.hpp"

#include "base/hash.hpp"
#include "base/json.hpp"
#include "command.hpp"
#include "inspect/fatbin.hpp"
#include "inspect/torch_namespaces.hpp"

namespace cudaop::core {

Json library_answer(const ElfFile& library, const Recipe& recipe) {
  const TorchNamespaces namespaces = torch_namespaces(library);
  return {{"schema", 1},
          {"name", recipe.name},
          {"library", library.path()},
          {"hash", hash_file(library.path())},
          {"framework", to_string(recipe.framework)},
          {"python_module", recipe.python_module},
          {"architectures", cmake_names(all_targets(read_fatbins(library)))},
          {"torch_namespaces",
           {{"defined", namespaces.defined},
            {"owned", namespaces.owned},
            {"portable", namespaces.portable}}}};
}

Json device_json(const Gpu& gpu) {
  return {{"name", gpu.name},
          {"uuid", gpu.uuid},
          {"compute_capability", dotted(gpu.capability)},
          {"memory", gpu.memory},
          {"bf16", has_bf16_and_tf32(gpu.capability)},
          {"tf32", has_bf16_and_tf32(gpu.capability)}};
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

}  // namespace cudaop::core
