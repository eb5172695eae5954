#include "run/nvcc_split.hpp"

#include <csignal>

#include "base/files.hpp"
#include "base/parallel.hpp"
#include "command/depfile.hpp"
#include "run/claim.hpp"
#include "run/host_pass.hpp"
#include "run/module_id.hpp"
#include "run/pass_cache.hpp"
#include "run/trimming.hpp"

namespace cudaop::core {
namespace {

class SplitCompile {
 public:
  SplitCompile(const Compile& compile, Process nvcc, NvccListing listing, CostHistory& history,
               const Cache* cache, Trimming* trimming, const Context& context)
      : compile_(compile),
        listing_(std::move(listing)),
        history_(history),
        cache_(can_cache_passes(compile) ? cache : nullptr),
        trimming_(trimming),
        context_(context),
        module_id_(listing_.module_id),
        finished_(listing_.lines.size()),
        shell_(std::move(nvcc)) {
    for (const auto& [name, value] : listing_.environment)
      shell_.environment.variables[name] = value;
  }

  /// Nothing if the result might differ from nvcc's own.
  std::optional<Executed> run_on(std::size_t threads) {
    // The others wait for the chain that writes the module id, so that one starts first.
    parallel_for(listing_.chains, threads, [&](std::size_t turn) {
      try {
        run_chain((listing_.chain_of_module_id + turn) % listing_.chains);
      } catch (...) {
        if (turn == 0) module_id_.writer_has_ended();
        throw;
      }
      if (turn == 0) module_id_.writer_has_ended();
    });
    if (!first_failure() && (!module_id_.value() || !module_id_.is_consistent()))
      return std::nullopt;

    Strings files;
    for (const auto& line : listing_.lines) {
      if (line.role == Role::preprocessor)
        add_marked_files(read_file(line.output).value_or(""), files);
    }
    // The preprocessor escapes what is odd or not ASCII, and nvcc has its own ways with that.
    if (std::ranges::any_of(files, [](const std::string& file) { return contains(file, "\\"); }))
      return std::nullopt;
    if (const auto before = listing_.lines_before_depfile;
        before && first_failure().value_or(*before) >= *before)
      write_depfile(files);
    if (!first_failure()) run_chain(std::nullopt);

    // nvcc would have stopped at the first failure in its own order.
    FinishedJob all{{Outcome::End::exited}, {}};
    for (const auto& job : finished_) {
      if (job && !add_job(all, *job)) break;
    }
    Executed executed{all.outcome, all.cost, {{files.begin(), files.end()}}};
    Outcome& whole = executed.outcome;
    // Killed even when it ran alone. The status and the word are those of nvcc's shell.
    if (whole.end == Outcome::End::signalled && whole.code == SIGKILL)
      whole = {Outcome::End::exited, 128 + SIGKILL, whole.out, whole.err + "Killed\n"};
    // Of a pass that crashed or could not start, nvcc has its own to say.
    else if (whole.end != Outcome::End::exited || (whole.code >= 126 && whole.code != 255))
      return std::nullopt;
    return executed;
  }

 private:
  using Role = NvccListing::Role;

  void run_chain(std::optional<std::size_t> chain) {
    for (std::size_t i = 0; i < listing_.lines.size(); ++i) {
      if (listing_.lines[i].chain != chain) continue;
      finished_[i] = trimming_ != nullptr ? obtain_trimmed(i) : obtain(i);
      if (listing_.lines[i].role == Role::writes_id) {
        module_id_.look_for_it();
        module_id_.writer_has_ended();
      }
      if (!finished_[i] || !finished_[i]->outcome.ok()) return;
    }
  }

  std::optional<FinishedJob> obtain_trimmed(std::size_t index) {
    const NvccListing::Line& line = listing_.lines[index];
    if (line.role == Role::host_compiler) return compile_for_host(line);
    auto job = obtain(index);
    if (!job || !job->outcome.ok()) return job;
    if (line.role == Role::preprocessor) add_job(*job, trimming_->trim(line.output));
    if (starts_with(line.pass, "cicc")) add_job(*job, Trimming::check_device_code(line.output));
    return job;
  }

  std::optional<FinishedJob> compile_for_host(const NvccListing::Line& line) {
    const Path& generated = listing_.generated_host_code;
    const std::size_t files = line.command.rfind(" \"" + generated.string() + "\" -o ");
    if (files == std::string::npos) return FinishedJob{};
    FinishedJob job = trimming_->guard_launches(generated);
    if (!job.outcome.ok()) return job;
    const HostPass pass{
        compile_, shell_,  line.command.substr(0, files), generated.parent_path(), history_,
        cache_,   context_};
    return pass.compile_generated(generated, listing_.embedded_fatbin,
                                  module_id_.value().value_or(""));
  }

  /// Nothing for a front end that gets no module id, because an earlier pass has failed.
  std::optional<FinishedJob> obtain(std::size_t index) {
    const NvccListing::Line& line = listing_.lines[index];
    std::optional<CachedPass> cached;
    if (cache_ != nullptr && line.role != Role::other && line.role != Role::preprocessor &&
        line.role != Role::host_compiler)
      cached.emplace(compile_, listing_, line, *cache_);
    const bool reads_id = line.role == Role::reads_id;
    const auto id = [&] { return reads_id ? module_id_.value().value_or("") : ""; };
    if (cached && cached->is_known()) {
      if (reads_id && !module_id_.await()) return std::nullopt;
      if (auto restored = cached->restore(id())) return restored;
    }
    auto job = reads_id ? run_reader(index) : run_line(index, line.command);
    if (cached && job && job->outcome.ok() && !(reads_id && id().empty())) cached->keep(*job, id());
    return job;
  }

  /// On an idle core it starts before the id is known, and works out one of its own.
  std::optional<FinishedJob> run_reader(std::size_t index) {
    const auto command = [&](const Path& file) {
      return replace_all(listing_.lines[index].command, listing_.module_id.string(), file.string());
    };
    if (!module_id_.value() && has_idle_core(context_)) {
      const Path own = listing_.module_id.string() + std::to_string(index);
      bool abandoned = false;
      FinishedJob job = run_line(index,
                                 replace_all(command(own), " --module_id_file_name ",
                                             " --gen_module_id_file --module_id_file_name "),
                                 [&] { return !(abandoned |= module_id_.rules_out(own)); });
      if (!module_id_.await()) return std::nullopt;
      if (!abandoned && (!job.outcome.ok() || read_file(own) == module_id_.value())) return job;
    }
    if (!module_id_.await()) return std::nullopt;
    return run_line(index, command(module_id_.file_for_readers()));
  }

  FinishedJob run_line(std::size_t index, const std::string& command,
                       std::function<bool()> goes_on = {}) {
    const NvccListing::Line& line = listing_.lines[index];
    const bool small = line.role == Role::preprocessor || line.pass == "fatbinary";
    Job job{name_of(compile_.source) + " (" + line.pass + ")", line.pass,
            small ? small_job_bytes : bytes_to_compile(compile_)};
    for (std::size_t i = index + 1; i < listing_.lines.size(); ++i) {
      if (const auto& later = listing_.lines[i];
          !later.chain || later.chain == line.chain || line.role == Role::writes_id)
        job.milliseconds_after +=
            history_.of(later.pass).value_or(Cost{unmeasured_milliseconds / 10}).milliseconds;
    }
    job.goes_on = std::move(goes_on);
    if (line.role == Role::writes_id) {
      job.goes_on = [&] {
        module_id_.look_for_it();
        return true;
      };
    }
    Process process = shell_;
    process.command = {"/bin/sh", "-c", "exec " + command};
    return run_job(std::move(process), job, history_, context_);
  }

  std::optional<std::size_t> first_failure() const {
    for (std::size_t i = 0; i < finished_.size(); ++i) {
      if (finished_[i] && !finished_[i]->outcome.ok()) return i;
    }
    return std::nullopt;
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
  CostHistory& history_;
  const Cache* cache_;
  Trimming* trimming_;
  const Context& context_;
  ModuleId module_id_;
  std::vector<std::optional<FinishedJob>> finished_;
  Process shell_;
};

bool can_split(const Compile& compile) {
  return compile.tool == Tool::nvcc && compile.language == Language::cuda &&
         compile.product.spec->ending == ".o" &&
         (!compile.depfile || compile.depfile->system_headers) &&
         first_with(compile.options, effect::uncacheable) == nullptr;
}

std::optional<NvccListing> list_passes(Process nvcc, const Path& scratch, const Context& context) {
  nvcc.command.emplace_back("--dryrun");
  nvcc.in_our_place = false;
  const Outcome listed = context.run(nvcc);
  auto listing = listed.ok() && listed.out.empty() ? parse_nvcc_listing(listed.err) : std::nullopt;
  // Nobody would remove the temporary files anywhere else.
  if (listing && !is_within(listing->module_id.string(), scratch.string())) return std::nullopt;
  return listing;
}

}  // namespace

std::optional<Executed> run_split(const Compile& compile, Process nvcc, const Path& scratch,
                                  CostHistory& history, const Cache* cache, Trimming* trimming,
                                  const Context& context) {
  if (!can_split(compile) || context.environment.flag("CUDAOP_NO_SPLIT") ||
      (job_limit(context) < 2 && cache == nullptr && trimming == nullptr))
    return std::nullopt;
  nvcc.environment.variables["TMPDIR"] = scratch.string();
  auto listing = list_passes(nvcc, scratch, context);
  if (!listing) {
    context.log.detail("nvcc lists steps that are not known, so it runs as it is");
    return std::nullopt;
  }

  const std::size_t threads = std::min(listing->chains, job_limit(context));
  if (threads > 1) {
    context.log.detail("running nvcc's " + std::to_string(listing->chains) + " passes on " +
                       std::to_string(threads) + " cores");
  }
  auto executed =
      SplitCompile(compile, std::move(nvcc), std::move(*listing), history, cache, trimming, context)
          .run_on(threads);
  if (!executed)
    context.log.detail("the passes may not give nvcc's own result, so it runs as it is");
  return executed;
}

}  // namespace cudaop::core
