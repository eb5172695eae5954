#pragma once

#pragma push_macro("NOMINMAX")
#pragma push_macro("WIN32_LEAN_AND_MEAN")
#undef NOMINMAX
#undef WIN32_LEAN_AND_MEAN
#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#pragma pop_macro("NOMINMAX")
#pragma pop_macro("WIN32_LEAN_AND_MEAN")

#include <psapi.h>

#include <cudaop/detail/softlink/words.hpp>

// What soft linking asks of Windows; loader_linux.hpp has the contracts. Paths are UTF-8, and those
// that come from here have forward slashes. Nothing is loaded by a path that counts from the
// current folder.

namespace cudaop::detail {

constexpr bool on_windows = true;
constexpr char list_separator = ';';
constexpr const char* loader_variable = "PATH";
constexpr DWORD longest_path = 32768;

inline std::wstring to_windows(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(static_cast<std::size_t>(
      ::MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size)));
  std::replace(wide.begin(), wide.end(), L'/', L'\\');
  return wide;
}

inline std::string from_windows(const std::wstring& wide) {
  std::string text(3 * wide.size(), '\0');
  text.resize(static_cast<std::size_t>(
      ::WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), text.data(),
                            static_cast<int>(text.size()), nullptr, nullptr)));
  std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

/// The text of a function that fills a buffer and returns the length.
template <typename Fill>
std::string text_from(const Fill& fill) {
  std::wstring buffer(longest_path, L'\0');
  buffer.resize(fill(buffer.data()));
  return from_windows(buffer);
}

inline std::string variable(const char* name) {
  std::string value = text_from([&](wchar_t* buffer) {
    return ::GetEnvironmentVariableW(to_windows(name).c_str(), buffer, longest_path);
  });
  // No path holds a quote, but people write them around folders with spaces.
  value.erase(std::remove(value.begin(), value.end(), '"'), value.end());
  return value;
}

inline bool path_exists(const std::string& path) {
  return ::GetFileAttributesW(to_windows(path).c_str()) != INVALID_FILE_ATTRIBUTES;
}

inline bool folder_exists(const std::string& path) {
  const DWORD attributes = ::GetFileAttributesW(to_windows(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
}

inline std::string real_file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

inline void add_entries(Words& found, const std::string& folder, const std::string& prefix,
                        const std::string& below) {
  WIN32_FIND_DATAW entry;
  HANDLE search = ::FindFirstFileW(to_windows(folder + "/" + prefix + "*").c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return;
  do {
    const std::string name = from_windows(entry.cFileName);
    if (name[0] != '.') found.push_back(folder + "/" + name + below);
  } while (::FindNextFileW(search, &entry) != 0);
  ::FindClose(search);
}

/// A bare name is looked for beside the program, in System32 and in AddDllDirectory's folders. What
/// a library needs is also looked for beside it.
inline void* open_library(const std::string& path, std::string& reason) {
  std::wstring file = to_windows(path);
  DWORD flags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
  if (file.find_first_of(L"\\:") != std::wstring::npos) {
    if (file.compare(1, 2, L":\\") != 0 && file.compare(0, 2, L"\\\\") != 0) {
      reason = path + ": not an absolute path, and the current folder is not searched";
      return nullptr;
    }
    flags |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
  }
  // Otherwise a damaged file opens a dialog.
  DWORD mode = 0;
  ::SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  HMODULE handle = ::LoadLibraryExW(file.c_str(), nullptr, flags);
  const DWORD error = ::GetLastError();
  ::SetThreadErrorMode(mode, nullptr);
  if (handle != nullptr) return handle;
  const std::string text = text_from([&](wchar_t* buffer) {
    return ::FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                            error, 0, buffer, longest_path / 2, nullptr);
  });
  reason = path + ": " + text.substr(0, text.find_last_not_of(". \r\n") + 1) + " (error " +
           std::to_string(error) + ")";
  return nullptr;
}

inline void* open_loaded_library(const std::string& name) {
  HMODULE handle = nullptr;
  ::GetModuleHandleExW(0, to_windows(name).c_str(), &handle);
  return handle;
}

inline void* library_function(void* handle, const std::string& name) {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle), name.c_str()));
}

inline std::string library_file(void* handle) {
  return text_from([&](wchar_t* buffer) {
    return ::GetModuleFileNameW(static_cast<HMODULE>(handle), buffer, longest_path);
  });
}

inline Words loaded_libraries() {
  std::vector<HMODULE> modules(4096);
  DWORD bytes = 0;
  ::K32EnumProcessModules(::GetCurrentProcess(), modules.data(),
                          static_cast<DWORD>(modules.size() * sizeof(HMODULE)), &bytes);
  Words paths;
  for (HMODULE module : modules) {
    if (module != nullptr) paths.push_back(library_file(module));
  }
  return paths;
}

/// python.exe lies at the top of an installation, and in the folder Scripts of a venv.
inline Words program_prefixes() {
  const std::string folder = folder_of(library_file(nullptr));
  return real_file_name(folder) == "Scripts" ? Words{folder_of(folder)} : Words{folder};
}

inline void add_site_packages(Words& found, const std::string& prefix) {
  found.push_back(prefix + "/Lib/site-packages");
}

inline void add_wheel_folders(Words& found, const std::string& site_packages) {
  for (const char* below : {"/bin/x86_64", "/bin"})
    add_entries(found, site_packages + "/nvidia", "", below);
}

/// A DLL has no run path. NVIDIA's installer sets this variable.
inline Words toolkit_folders(const void* /*address*/) {
  const std::string root = variable("CUDA_PATH");
  return root.empty() ? Words() : Words{root + "/bin/x64", root + "/bin"};
}

inline Words loader_folders() {
  Words folders = split_list(variable(loader_variable), list_separator);
  folders.insert(folders.begin(), "");
  return folders;
}

/// Older drivers keep NVML outside System32.
inline Words driver_folders() { return {variable("ProgramW6432") + "/NVIDIA Corporation/NVSMI"}; }

}  // namespace cudaop::detail
