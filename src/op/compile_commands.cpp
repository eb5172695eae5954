#include "op/compile_commands.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "op/plan_op.hpp"
#include "plan/editor.hpp"

namespace cudaop::core {

void add_compile_commands(const Path& file, const Recipe& recipe, const Toolchain& toolchain,
                          const Context& context) {
  const std::string fix = "name another file, such as compile_commands.json";
  const bool is_new = !is_file(file) || trim(read_input(file, largest_document)).empty();
  Json entries = is_new ? Json::array() : read_json(file, file.string(), fix);
  const auto is_entry = [](const Json& one) { return one.contains("file"); };
  if (!entries.is_array() || !std::all_of(entries.begin(), entries.end(), is_entry))
    throw Error(Failure::input, file.string() + " is no list of compile commands", fix);
  for (const auto& compile : plan_sources(recipe, toolchain, context)) {
    if (compile.source == portable_core()) continue;
    const Json entry = {{"directory", context.working_folder},
                        {"file", compile.source},
                        {"arguments", editor_command(compile, toolchain)}};
    const auto earlier = std::find_if(entries.begin(), entries.end(), [&](const Json& one) {
      return one["file"] == entry["file"];
    });
    (earlier != entries.end() ? *earlier : entries.emplace_back()) = entry;
  }
  update_file(file, to_text(entries));
}

}  // namespace cudaop::core
