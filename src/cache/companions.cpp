#include "cache/companions.hpp"

#include "cache/inputs.hpp"

namespace cudaop::core {
namespace {

std::string companion_name(std::size_t index) { return "file-" + std::to_string(index); }

}  // namespace

std::string keep_companions(const Workspace& workspace, const Outcome& outcome, const Paths& files,
                            std::int64_t started) {
  if (!outcome.out.empty()) write_file(workspace.entry() / "out", outcome.out);
  if (!outcome.err.empty()) write_file(workspace.entry() / "log", outcome.err);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!written_since(files[i], started)) return "it did not write " + quote(files[i].string());
    copy_into_place(files[i], workspace.entry() / companion_name(i));
  }
  return {};
}

void restore_companions(const Entry& entry, const Paths& files) {
  for (std::size_t i = 0; i < files.size(); ++i)
    copy_into_place(entry.folder / companion_name(i), files[i]);
}

Outcome stored_outcome(const Entry& entry) {
  const auto text = [&](const std::string& name) {
    return entry.companions.count(name) != 0 ? read_input(entry.folder / name, SIZE_MAX - 1) : "";
  };
  return {Outcome::End::exited, 0, text("out"), text("log")};
}

}  // namespace cudaop::core
