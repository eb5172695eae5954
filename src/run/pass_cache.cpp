#include "run/pass_cache.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/companions.hpp"
#include "cache/key.hpp"
#include "cache/prune.hpp"
#include "cache/statistics.hpp"

namespace cudaop::core {
namespace {

constexpr std::string_view mark = "\x01\x02";

std::string placeholder(std::size_t index) {
  return std::string(mark) + std::to_string(index) + ";";
}

bool is_binary(const std::string& contents) { return contents.find('\0') != std::string::npos; }

/// With -g, gcc's second line names the working folder, which is nothing to the pass.
std::string hash_of_input(const Path& file) {
  std::string text = read_input(file, SIZE_MAX - 1);
  const auto second = text.find('\n') + 1;
  const auto end = text.find('\n', second);
  if (end != std::string::npos && text.compare(second, 5, "# 1 \"") == 0 &&
      text.compare(end - 3, 3, "//\"") == 0)
    text.erase(second, end + 1 - second);
  return hash_text(text);
}

bool records_folder(const std::string& word) {
  return starts_with(word, "-g") ||
         (starts_with(word, "--") && (contains(word, "debug") || contains(word, "line-info")));
}

}  // namespace

bool can_cache_passes(const Compile& compile) {
  const Options own =
      options_where(compile.options, [](const Option& one) { return one.tool() == Tool::nvcc; });
  const NamedFiles named = named_files(own);
  return named.read.empty() && std::ranges::none_of(named.possible, is_file) &&
         std::ranges::none_of(own, [](const Option& one) {
           return one.meaning() == Meaning::unknown || one.name() == "-src-in-ptx" ||
                  (one.has(effect::may_name_file) && contains(one.value, "show-src"));
         });
}

CachedPass::CachedPass(const Compile& compile, const NvccListing& listing,
                       const NvccListing::Line& line, const Cache& cache)
    : compile_(compile),
      cache_(cache),
      label_(name_of(compile.source) + " (" + line.pass + ")"),
      scratch_(listing.module_id.parent_path().string() + "/") {
  const Context& context = cache.context();
  Strings fields = {compile.toolkit_identity,
                    hash_tool_variables(Tool::nvcc, {}, context.environment)};
  const Strings words = shell_words(line.command);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto at = words[i].find(scratch_);
    const bool bare =
        i > 0 && (words[i - 1] == "--stub_file_name" || words[i - 1] == "--include_file_name");
    if (records_folder(words[i])) fields.push_back(real_path(".").string());
    if (at == std::string::npos && !bare) {
      fields.push_back(words[i]);
      continue;
    }
    const Path file = words[i].substr(bare ? 0 : at);
    append(names_, {file.string(), name_of(file)});
    fields.push_back(words[i].substr(0, bare ? 0 : at) + std::string(mark));
    if (at == std::string::npos ||
        (file == listing.module_id && line.role == NvccListing::Role::reads_id))
      continue;
    if (is_file(file)) {
      fields.push_back(hash_of_input(file));
    } else {
      outputs_.push_back(file);
    }
  }
  // An id may come from the process id, and must differ among the objects of one device link.
  if (line.role == NvccListing::Role::writes_id && compile.spelling &&
      (compile.product.name() == "-dc" || asks_for_relocatable_code(compile.options)))
    fields.push_back(absolute_path(compile.output).string());
  key_ = hash_list(fields);
}

CachedPass::CachedPass(const Compile& compile, const std::string& pass, Strings fields,
                       const Path& output, const Cache& cache)
    : compile_(compile),
      cache_(cache),
      label_(name_of(compile.source) + " (" + pass + ")"),
      scratch_(output.parent_path().string() + "/"),
      outputs_({output}) {
  fields.push_back(hash_tool_variables(Tool::host, {}, cache.context().environment));
  key_ = hash_list(fields);
}

bool CachedPass::is_known() const {
  return !list_folder(cache_.shelf(Shelf::passes) / key_).empty();
}

std::string CachedPass::style(const std::string& module_id) const {
  return hash_list({module_id, message_style(cache_.context().environment, terminal_width())});
}

std::optional<std::string> CachedPass::without_names(std::string text) const {
  const bool binary = is_binary(text);
  if (!binary && contains(text, mark)) return std::nullopt;
  std::vector<std::size_t> order(names_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](auto a, auto b) { return names_[a].size() > names_[b].size(); });
  for (const std::size_t index : order) {
    if (!contains(text, names_[index])) continue;
    if (binary) return std::nullopt;
    text = replace_all(text, names_[index], placeholder(index));
  }
  if (contains(text, scratch_) || contains(text, "tmpxft_")) return std::nullopt;
  return text;
}

std::string CachedPass::with_names(std::string text) const {
  for (std::size_t i = 0; i < names_.size() && contains(text, mark) && !is_binary(text); ++i)
    text = replace_all(text, placeholder(i), names_[i]);
  return text;
}

std::optional<FinishedJob> CachedPass::restore(const std::string& module_id) const {
  const auto entry = cache_.find(Shelf::passes, key_, {}, style(module_id)).entry;
  if (!entry) return std::nullopt;
  try {
    Outcome outcome = stored_outcome(*entry);
    outcome.out = with_names(outcome.out);
    outcome.err = with_names(outcome.err);
    // All are read first, since nothing may be left half restored.
    std::map<Path, std::string> files;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::string name = std::to_string(i);
      if (entry->companions.contains(name) || name_of(entry->output) == name)
        files[outputs_[i]] = with_names(read_input(entry->folder / name, SIZE_MAX - 1));
    }
    for (const auto& [file, contents] : files) replace_file(file, contents);
    count_hit(&cache_, counted::pass_hit, *entry);
    cache_.context().log.detail("reusing " + label_);
    return FinishedJob{outcome, {entry->milliseconds, 0}};
  } catch (const Error&) {
    return std::nullopt;
  }
}

void CachedPass::keep(const FinishedJob& job, const std::string& module_id) const {
  count_run(&cache_, counted::pass_miss, {});
  const auto out = without_names(job.outcome.out);
  const auto err = without_names(job.outcome.err);
  // An option may have written a file by now.
  if (!out || !err || !can_cache_passes(compile_)) return;
  try {
    cache_.prepare();
    const Workspace workspace(cache_);
    Entry entry;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!is_file(outputs_[i])) continue;
      const auto contents = without_names(read_input(outputs_[i], SIZE_MAX - 1));
      if (!contents) return;
      entry.output = std::to_string(i);
      write_file(workspace.entry() / entry.output, *contents);
    }
    keep_companions(workspace, {Outcome::End::exited, 0, *out, *err}, {});
    entry.label = label_;
    entry.style = style(module_id);
    entry.milliseconds = job.cost.milliseconds;
    keep_within_limits(cache_, Shelf::passes,
                       cache_.publish(Shelf::passes, key_, workspace, entry).folder);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace cudaop::core
