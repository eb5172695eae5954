#include "cache/companions.hpp"

namespace cudaop::core {
namespace {

std::string companion_name(std::size_t index) { return "file-" + std::to_string(index); }

std::string whole_text(const Path& file) { return read_input(file, SIZE_MAX - 1); }

}  // namespace

void keep_companions(const Workspace& workspace, const Outcome& outcome, const Paths& files,
                     const InstallFolders& installed) {
  if (!outcome.out.empty()) write_file(workspace.entry() / "out", installed.numbered(outcome.out));
  if (!outcome.err.empty()) write_file(workspace.entry() / "log", installed.numbered(outcome.err));
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Path stored = workspace.entry() / companion_name(i);
    if (installed.all().empty())
      copy_into_place(files[i], stored);
    else
      write_file(stored, installed.as_in_a_depfile().numbered(whole_text(files[i])));
  }
}

void restore_companions(const Entry& entry, const Paths& files, const InstallFolders& installed) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Path stored = entry.folder / companion_name(i);
    if (installed.all().empty())
      copy_into_place(stored, files[i]);
    else
      replace_file(files[i], installed.as_in_a_depfile().spelled_out(whole_text(stored)));
  }
}

Outcome stored_outcome(const Entry& entry, const InstallFolders& installed) {
  const auto text = [&](const std::string& name) {
    if (!entry.companions.contains(name)) return std::string();
    return installed.spelled_out(whole_text(entry.folder / name));
  };
  return {Outcome::End::exited, 0, text("out"), text("log")};
}

}  // namespace cudaop::core
