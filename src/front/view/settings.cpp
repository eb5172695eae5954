#include "front/view/settings.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "op/fast_compile.hpp"

namespace cudaop::core {

Path settings_mark(const View& view, const Environment& environment) {
  const auto [list, narrows] = view_targets(environment);
  const Path folder = view.folder / "settings";
  Path mark = folder / hash_list({narrows ? list : "", fast_compile_level(environment)});
  ::mkdir(folder.c_str(), 0777);
  // As old as can be, so that it outdates nothing by being made.
  if (const Descriptor made(::open(mark.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      made) {
    const std::array<timespec, 2> long_ago = {{{1, 0}, {1, 0}}};
    ::futimens(made.get(), long_ago.data());
  }
  return mark;
}

void outdate_other_settings(const View& view, const Environment& environment) {
  const Path own = settings_mark(view, environment);
  for (const auto& name : list_folder(own.parent_path())) {
    if (name != name_of(own)) ::utimensat(AT_FDCWD, (own.parent_path() / name).c_str(), nullptr, 0);
  }
}

}  // namespace cudaop::core
