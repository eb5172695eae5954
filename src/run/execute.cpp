#include "run/execute.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "command/depfile.hpp"
#include "command/nvcc_text.hpp"
#include "command/render.hpp"
#include "run/jobs.hpp"
#include "run/run_compiler.hpp"

namespace cudaop::core {
namespace {

/// `scratch`, or if nvcc could not name that, a folder that it can.
class PlainFolder {
 public:
  PlainFolder(const Path& scratch, const Context& context)
      : path_(is_plain_path(scratch) ? scratch
                                     : elsewhere_.emplace(context.temporary_folder).path()) {}
  const Path& path() const { return path_; }

 private:
  std::optional<TemporaryFolder> elsewhere_;
  Path path_;
};

/// The planner has put nvcc's variables into the command already.
Process planned_process(Strings command, const Path& temporary, const Context& context) {
  context.log.detail(shell_line(command));
  Process process = context.process(std::move(command));
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"})
    process.environment.variables.erase(name);
  process.environment.variables["TMPDIR"] = temporary.string();
  return process;
}

/// Files that options name, such as a version script, which no tool lists as read.
Paths existing_named_files(const Options& options) {
  NamedFiles named = named_files(options);
  std::copy_if(named.possible.begin(), named.possible.end(), std::back_inserter(named.read),
               is_file);
  return named.read;
}

Stamps stamps_of_named_files(const Options& options) {
  return stamps_of(existing_named_files(options));
}

/// `before` is from before the tool ran. A file that has changed since is one of its outputs.
void complete_inputs(Executed& executed, const Options& options, const Stamps& before,
                     const Path& folder, const Paths& objects) {
  for (const auto& named : stamps_of_named_files(options)) {
    if (std::find(before.begin(), before.end(), named) != before.end()) {
      executed.read.files.push_back(named.first);
    } else {
      executed.untrackable = "an option writes " + quote(named.first.string());
    }
  }
  const auto is_own = [&](const Path& file) {
    return is_within(file.string(), folder.string()) || has(objects, file);
  };
  Paths& files = executed.read.files;
  files.erase(std::remove_if(files.begin(), files.end(), is_own), files.end());
  if (const Option* one = first_with(options, effect::uncacheable))
    executed.untrackable =
        std::string(one->name()) + " reads or writes files that the cache cannot follow";
}

/// The files that it read, by their whole paths, through each folder that could have led to them.
Paths whole_paths(const Paths& read, const Invocation& invocation, const Compile& original) {
  if (invocation.folder.empty()) return read;
  const Paths& folders = invocation.compile.movable_dirs;
  Paths whole;
  for (const auto& file : read) {
    whole.push_back(file.is_absolute() ? file : absolute_path(invocation.folder / file));
    for (std::size_t i = 1; i < folders.size(); ++i) {
      if (is_within(file.string(), folders[i].string()))
        whole.emplace_back(original.movable_dirs[i].string() +
                           file.string().substr(folders[i].size()));
    }
  }
  return whole;
}

void move_into_place(const Path& written, const Path& output) {
  if (is_file(written) && ::rename(written.c_str(), output.c_str()) != 0)
    copy_into_place(written, output);
}

}  // namespace

Invocation invocation_of(const Compile& compile, const Strings& launcher) {
  if (launcher.empty()) return plan_invocation(compile, launcher, {});
  const Path home = compile.source.parent_path();
  const Paths named = existing_named_files(compile.options);
  const Path empty = own_prefix() / "include/cudaop/detail/empty.cu";
  // Through a link, ".." would lead elsewhere.
  const bool possible =
      real_path(home) == home &&
      std::all_of(named.begin(), named.end(), [](const Path& file) { return file.is_absolute(); });
  return plan_invocation(compile, launcher,
                         {possible, is_file(empty) && nvcc_takes_source(empty) ? empty : Path()});
}

Executed execute(const Compile& compile, const Strings& launcher, const Path& scratch,
                 const Path& output, const Cache* cache, const Context& context) {
  const PlainFolder plain(scratch, context);
  const Path& folder = plain.path();
  Invocation invocation = invocation_of(compile, launcher);
  Compile& placed = invocation.compile;
  placed.depfile = {folder / "depfile"};
  // The passes get their cores from the budget instead.
  if (launcher.empty() && !context.environment.flag("CUDAOP_NO_SPLIT"))
    placed.options = options_where(
        placed.options, [](const Option& one) { return !one.is(Tool::nvcc, "--threads"); });
  if (compile.output.empty()) placed.output = folder / "made-object.o";
  make_folders(absolute_path(placed.output).parent_path());
  if (compile.tool == Tool::nvcc &&
      !(nvcc_takes_source(compile.source) && nvcc_takes_source(real_path(compile.source)))) {
    placed.source = folder / "source.cu";
    write_file(placed.source, "#include \"" + compile.source.string() + "\"\n");
  }
  // A launcher may start a server, which would keep the folder's name after the folder is gone.
  Process process = planned_process(render(invocation),
                                    launcher.empty() ? folder : context.temporary_folder, context);
  process.folder = invocation.folder;

  const Stamps named = stamps_of_named_files(compile.options);
  Executed executed =
      run_compiler(placed, {process, !launcher.empty(), folder, cache, compile.source}, context);
  if (!executed.outcome.ok()) return executed;

  const auto listed = read_file(placed.depfile->file);
  if (!listed) {
    throw Error(
        Failure::compile,
        name_of(compile.compiler) + " did not list the headers of " + name_of(compile.source),
        "remove any -E or -M option from its options");
  }
  executed.read.files =
      whole_paths(compile.tool == Tool::nvcc ? parse_nvcc_depfile(*listed) : parse_depfile(*listed),
                  invocation, compile);
  executed.read.files.push_back(compile.source);
  complete_inputs(executed, compile.options, named, folder, {});
  compile.output.empty() ? move_into_place(placed.output, output)
                         : copy_into_place(placed.output, output);
  return executed;
}

Executed execute(const Link& link, const Path& scratch, const Path& output, const Cache* cache,
                 const Context& context) {
  const PlainFolder plain(scratch, context);
  const Path& folder = plain.path();
  Link placed = link;
  placed.output = folder / (link.tool == Tool::nvcc ? "made-object.o" : "made-library");
  for (std::size_t i = 0; link.tool == Tool::nvcc && i < link.objects.size(); ++i) {
    if (is_plain_path(link.objects[i])) continue;
    placed.objects[i] = folder / (std::to_string(i) + link.objects[i].extension().string());
    copy_into_place(link.objects[i], placed.objects[i]);
  }
  const Stamps named = stamps_of_named_files(all_options(link));
  const Path list = folder / "depfile";
  if (link.helpers.lists_inputs)
    placed.options.insert(placed.options.begin(),
                          option(Tool::linker, "--dependency-file", list.string()));
  CostHistory history(link.output, cache);
  auto [outcome, cost] = run_job(planned_process(render(placed), folder, context),
                                 {name_of(link.output), "linker"}, history, context);
  Executed executed{std::move(outcome), cost};
  if (link.tool == Tool::host) {
    // The trace leaves out scripts, and the list is new to linkers.
    executed.read.files = parse_link_trace(std::exchange(executed.outcome.out, {}));
    append(executed.read.files, parse_link_depfile(read_file(list).value_or("")));
    sort_unique(executed.read.files);
  }
  complete_inputs(executed, all_options(link), named, folder, link.objects);
  move_into_place(placed.output, output);
  return executed;
}

}  // namespace cudaop::core
