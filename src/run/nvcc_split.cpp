#include "run/nvcc_split.hpp"

#include "base/files.hpp"
#include "base/parallel.hpp"
#include "command/depfile.hpp"
#include "command/render.hpp"
#include "run/jobs.hpp"
#include "run/nvcc_listing.hpp"

namespace cudaop::core {
namespace {

class SplitCompile {
 public:
  SplitCompile(const Compile& compile, Process nvcc, NvccListing listing)
      : compile_(compile),
        listing_(std::move(listing)),
        outcomes_(listing_.lines.size()),
        shell_(std::move(nvcc)) {
    for (const auto& [name, value] : listing_.environment)
      shell_.environment.variables[name] = value;
  }

  /// Nothing if the result might differ from nvcc's own.
  std::optional<Executed> run_with(std::size_t workers, std::size_t job_limit) {
    // The first worker has the compile's own slot. The others take any that comes free.
    std::atomic<std::size_t> next{0};
    const auto work_is_left = [&] { return next < listing_.chains; };
    parallel_for(workers, workers, [&](std::size_t worker) {
      const JobSlot slot = JobSlot::awaited(worker == 0 ? 0 : job_limit, work_is_left);
      if (worker != 0 && !slot) return;
      try {
        for (auto chain = next++; chain < listing_.chains; chain = next++)
          run_chain(chain, 0, true);
      } catch (...) {
        next = listing_.chains;
        throw;
      }
    });
    if (!first_failure() && !agree_on_module_id(workers)) return std::nullopt;

    Strings files;
    for (const auto& file : listing_.preprocessed)
      add_marked_files(read_file(file).value_or(""), files);
    // The preprocessor escapes what is odd or not ASCII, and nvcc has its own ways with that.
    if (std::any_of(files.begin(), files.end(),
                    [](const std::string& file) { return contains(file, "\\"); }))
      return std::nullopt;
    if (const auto before = listing_.lines_before_depfile;
        before && first_failure().value_or(*before) >= *before)
      write_depfile(files);
    if (!first_failure()) run_chain(std::nullopt, 0, false);

    // nvcc would have stopped at the first failure in its own order.
    Outcome whole{Outcome::End::exited, 0, {}, {}};
    for (std::size_t i = 0; i < outcomes_.size() && whole.ok(); ++i) {
      if (outcomes_[i])
        whole = {outcomes_[i]->end, outcomes_[i]->code, whole.out + outcomes_[i]->out,
                 whole.err + outcomes_[i]->err};
    }
    // Of a pass that was killed or could not start, nvcc has its own to say.
    if (whole.end != Outcome::End::exited || (whole.code >= 126 && whole.code != 255))
      return std::nullopt;
    return Executed{whole, {files.begin(), files.end()}};
  }

 private:
  void run_chain(std::optional<std::size_t> chain, std::size_t from, bool independently) {
    for (std::size_t i = from; i < listing_.lines.size(); ++i) {
      const NvccListing::Line& line = listing_.lines[i];
      if (line.chain != chain) continue;
      Process process = shell_;
      process.command = {
          "/bin/sh", "-c",
          "exec " + (independently && !line.independent.empty() ? line.independent : line.command)};
      if (!outcomes_[i].emplace(run(process)).ok()) return;
    }
  }

  std::optional<std::size_t> first_failure() const {
    for (std::size_t i = 0; i < outcomes_.size(); ++i) {
      if (outcomes_[i] && !outcomes_[i]->ok()) return i;
    }
    return std::nullopt;
  }

  /// The id comes from a source's first external definition, or without one from the process id.
  /// Front ends that came to another than the first run again, reading it as in nvcc's own order.
  bool agree_on_module_id(std::size_t threads) {
    const auto id = read_file(listing_.lines[listing_.line_of_module_id].module_id);
    if (!id) return false;
    std::vector<std::size_t> again;
    for (std::size_t i = 0; i < listing_.lines.size(); ++i) {
      if (const Path& file = listing_.lines[i].module_id; !file.empty() && read_file(file) != id)
        again.push_back(i);
    }
    write_file(listing_.module_id, *id);
    parallel_for(again.size(), threads, [&](std::size_t i) {
      run_chain(listing_.lines[again[i]].chain, again[i], false);
    });
    return true;
  }

  void write_depfile(const Strings& files) const {
    std::string target = compile_.output.string();
    for (const auto& one : compile_.options) {
      if (one.is(Tool::nvcc, "-MT")) target = one.value;
    }
    write_file(compile_.depfile->file,
               format_nvcc_depfile(target, files, has_option(compile_.options, Tool::nvcc, "-MP")));
  }

  const Compile& compile_;
  NvccListing listing_;
  std::vector<std::optional<Outcome>> outcomes_;
  Process shell_;
};

bool can_split(const Compile& compile) {
  return compile.tool == Tool::nvcc && compile.language == Language::cuda &&
         compile.product.spec->ending == ".o" &&
         (!compile.depfile || compile.depfile->system_headers) &&
         first_with(compile.options, effect::uncacheable) == nullptr;
}

std::optional<NvccListing> list_passes(Compile compile, Process nvcc, const Path& scratch) {
  // The passes get their cores from the budget instead. A parsed command keeps the option, since it
  // changes how nvcc prints.
  compile.options = options_where(
      compile.options, [](const Option& one) { return !one.is(Tool::nvcc, "--threads"); });
  nvcc.command = render(compile);
  nvcc.command.emplace_back("--dryrun");
  nvcc.in_our_place = false;
  const Outcome listed = run(nvcc);
  auto listing = listed.ok() && listed.out.empty() ? parse_nvcc_listing(listed.err) : std::nullopt;
  // Nobody would remove the temporary files anywhere else.
  if (listing && !is_within(listing->module_id.string(), scratch.string())) return std::nullopt;
  return listing;
}

}  // namespace

std::optional<Executed> run_split(const Compile& compile, Process nvcc, const Path& scratch,
                                  std::size_t job_limit, const Context& context) {
  if (!can_split(compile) || context.environment.flag("CUDAOP_NO_SPLIT") || job_limit < 2 ||
      (!context.waits_for_jobs && !JobSlot(job_limit)))
    return std::nullopt;
  nvcc.environment.variables["TMPDIR"] = scratch.string();
  auto listing = list_passes(compile, nvcc, scratch);
  if (!listing) {
    context.log.detail("nvcc lists steps that are not known, so it runs as it is");
    return std::nullopt;
  }

  // MAX_JOBS is the user's own word on how many cores are to be had.
  const std::size_t cores = context.environment.get("MAX_JOBS") ? job_limit : idle_cores(context);
  std::size_t workers = std::min(listing->chains, job_limit);
  if (!context.waits_for_jobs) {
    std::vector<JobSlot> free;
    while (free.size() + 1 < std::min(listing->chains, cores)) {
      JobSlot slot(job_limit);
      if (!slot) break;
      free.push_back(std::move(slot));
    }
    workers = free.size() + 1;
  }
  if (workers < 2) return std::nullopt;
  context.log.detail("running nvcc's " + std::to_string(listing->chains) + " passes on " +
                     std::to_string(workers) + " cores");
  auto executed =
      SplitCompile(compile, std::move(nvcc), std::move(*listing)).run_with(workers, job_limit);
  if (!executed)
    context.log.detail("the passes may not give nvcc's own result, so it runs as it is");
  return executed;
}

}  // namespace cudaop::core
