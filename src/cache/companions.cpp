#include "cache/companions.hpp"

namespace cudaop::core {
namespace {

std::string companion_name(std::size_t index) { return "file-" + std::to_string(index); }

}  // namespace

void keep_companions(const Workspace& workspace, const Outcome& outcome, const Paths& files) {
  if (!outcome.out.empty()) write_file(workspace.entry() / "out", outcome.out);
  if (!outcome.err.empty()) write_file(workspace.entry() / "log", outcome.err);
  for (std::size_t i = 0; i < files.size(); ++i)
    copy_into_place(files[i], workspace.entry() / companion_name(i));
}

void restore_companions(const Entry& entry, const Paths& files) {
  for (std::size_t i = 0; i < files.size(); ++i)
    copy_into_place(entry.folder / companion_name(i), files[i]);
}

Outcome stored_outcome(const Entry& entry) {
  const auto text = [&](const std::string& name) {
    return entry.companions.contains(name) ? read_input(entry.folder / name, SIZE_MAX - 1) : "";
  };
  return {Outcome::End::exited, 0, text("out"), text("log")};
}

}  // namespace cudaop::core
