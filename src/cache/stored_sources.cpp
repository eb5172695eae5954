#include "cache/stored_sources.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cache_folder.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "cache/cache.hpp"

namespace cudaop::core {

StoredSources::StoredSources(const SourceTexts& texts, const Context& context) {
  if (texts.empty()) return;
  Strings contents;
  for (const auto& [name, text] : texts) {
    if (name.empty() || name[0] == '/' || has(split(name, "/"), "..")) {
      throw Error(Failure::input, quote(name) + " cannot be the name of a source's text",
                  "use a relative name without '..', as in op.cu");
    }
    append(contents, {name, hash_text(text)});
  }
  const Cache cache(context.cache_folder, context);
  folder_ = cache.root() / "sources" / hash_list(contents);
  const bool writable = !prepare_cache_folder(context.cache_folder);
  if (why_untrusted(context.cache_folder, context.environment) ||
      (!writable && !is_folder(folder_))) {
    folder_ = stand_in_.emplace(context.temporary_folder).path();
  }
  ::utimensat(AT_FDCWD, folder_.c_str(), nullptr, 0);
  if (!is_folder(folder_)) {
    // All at once, so that no builder sees a file change under it because another was as quick.
    cache.prepare();
    const Workspace workspace(cache);
    for (const auto& [name, text] : texts) replace_file(workspace.entry() / name, text);
    make_folders(folder_.parent_path());
    ::rename(workspace.entry().c_str(), folder_.c_str());
  }
  for (const auto& [name, text] : texts) update_file(folder_ / name, text);
}

}  // namespace cudaop::core
