#include "run/nvcc_split.hpp"

#include "base/files.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "run/jobs.hpp"
#include "run/nvcc_listing.hpp"

namespace cudaop::core {
namespace {

class SplitCompile {
 public:
  SplitCompile(const Process& nvcc, NvccListing listing)
      : listing_(std::move(listing)), outcomes_(listing_.lines.size()), shell_(nvcc) {
    for (const auto& [name, value] : listing_.environment) shell_.environment[name] = value;
  }

  /// Nothing if the result might differ from nvcc's own.
  std::optional<Outcome> run_with(std::vector<JobSlot> slots) {
    parallel_for(listing_.chains, slots.size() + 1, [&](std::size_t chain) { run_lines(chain); });
    slots.clear();
    if (!failed_) {
      const auto id = read_file(listing_.module_ids[0]);
      const auto agrees = [&](const Path& file) { return id && read_file(file) == id; };
      if (!std::all_of(listing_.module_ids.begin(), listing_.module_ids.end(), agrees) ||
          !write_depfile())
        return std::nullopt;
      run_lines(std::nullopt);
    }
    // nvcc would have stopped at the first failure in its own order.
    Outcome whole{Outcome::End::exited, 0, {}, {}};
    for (const auto& outcome : outcomes_) {
      if (!outcome) continue;
      whole = {outcome->end, outcome->code, whole.out + outcome->out, whole.err + outcome->err};
      if (!whole.ok()) break;
    }
    return whole;
  }

 private:
  void run_lines(std::optional<std::size_t> chain) {
    for (std::size_t i = 0; i < listing_.lines.size(); ++i) {
      if (listing_.lines[i].chain != chain) continue;
      Process process = shell_;
      process.command = {"/bin/sh", "-c", listing_.lines[i].command};
      if (outcomes_[i].emplace(run(process)).ok()) continue;
      failed_ = true;
      return;
    }
  }

  bool write_depfile() const {
    Strings files;
    for (const auto& file : listing_.preprocessed)
      add_marked_files(read_file(file).value_or(""), files);
    std::string text = "object.o :";
    for (const auto& file : files) {
      if (contains(file, "\\")) return false;  // clang escapes what is not ASCII.
      text += " \\\n    " + replace_all(file, " ", "\\ ");
    }
    write_file(listing_.depfile, text + "\n");
    return true;
  }

  NvccListing listing_;
  std::vector<std::optional<Outcome>> outcomes_;
  Process shell_;
  std::atomic<bool> failed_{false};
};

}  // namespace

Outcome run_nvcc(const Process& nvcc, std::size_t job_limit) {
  const Environment& environment = Environment::current();
  if (environment.flag("CUDAOP_NO_SPLIT") || !JobSlot(job_limit)) return run(nvcc);
  Process dry_run = nvcc;
  dry_run.command.emplace_back("--dryrun");
  const Outcome listed = run(dry_run);
  auto listing = listed.ok() && listed.out.empty() ? parse_nvcc_listing(listed.err) : std::nullopt;
  if (!listing) {
    log::detail("nvcc lists steps that are not known, so it runs as it is");
    return run(nvcc);
  }

  // MAX_JOBS is the user's own word on how many cores are to be had.
  const std::size_t cores = environment.get("MAX_JOBS") ? job_limit : idle_cores(environment);
  std::vector<JobSlot> slots;
  while (slots.size() + 1 < std::min(listing->chains, cores)) {
    JobSlot slot(job_limit);
    if (!slot) break;
    slots.push_back(std::move(slot));
  }
  if (slots.empty()) return run(nvcc);
  log::detail("running nvcc's " + std::to_string(listing->chains) + " passes on " +
              std::to_string(slots.size() + 1) + " cores");
  if (auto outcome = SplitCompile(nvcc, std::move(*listing)).run_with(std::move(slots)))
    return std::move(*outcome);
  log::detail("the passes do not agree, so nvcc runs as it is");
  return run(nvcc);
}

}  // namespace cudaop::core
