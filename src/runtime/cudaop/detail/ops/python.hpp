#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cudaop/detail/ops/script.hpp>
#include <cudaop/detail/ops/table.hpp>
#include <cudaop/detail/ops/torch.hpp>

// Symbolic shapes and autograd have no stable C interface. So where torch runs in Python, the
// library registers its ops through the modules in script.hpp, in the interpreter that loads it.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

template <typename Function>
__attribute__((always_inline)) inline Function* python(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

using PythonCall = void*(void*, const char*, ...);

/// Needs the interpreter's lock. Returns 0, or -1 with a Python exception set. While the library is
/// still being opened (`unfinished` is not null), a note may name an op that is yet to come.
CUDAOP_DETAIL_COLD int register_through_python(void* unfinished) {
  if (libtorch.state != Torch::State::usable) {
    python<void(void*, const char*)>("PyErr_SetString")(
        *static_cast<void**>(dlsym(RTLD_DEFAULT, "PyExc_RuntimeError")), torch_too_old);
    return -1;
  }
  // The first script decides whether the others run, or those of an installed CudaOp.
  const Script& entry = scripts[0];
  void* module = python<void*(void*, const char*)>("PyDict_GetItemString")(
      python<void*()>("PyImport_GetModuleDict")(), entry.name);
  if (module == nullptr) {
    constexpr int file_input = 257;
    void* code = python<void*(const char*, const char*, int)>("Py_CompileString")(
        entry.source, entry.name, file_input);
    if (code != nullptr)
      module = python<void*(const char*, void*)>("PyImport_ExecCodeModule")(entry.name, code);
    if (module == nullptr) return -1;
  }
  Dl_info library{};
  dladdr(&table_2, &library);
  void* result = python<void*(void*, const char*, const char*, ...)>("PyObject_CallMethod")(
      module, "register_opened", "lyil", reinterpret_cast<long>(&table_2), library.dli_fname,
      unfinished != nullptr ? 1 : 0, reinterpret_cast<long>(&scripts));
  python<void(void*)>("Py_DecRef")(result);
  return result != nullptr ? 0 : -1;
}

CUDAOP_DETAIL_COLD void* call_sys(const char* name, const char* format, void* argument) {
  return python<PythonCall>("PyObject_CallFunction")(
      python<void*(const char*)>("PySys_GetObject")(name), format, argument);
}

/// A profile function that runs once, and gives its place back to the one `before`.
CUDAOP_DETAIL_COLD void* register_from_profiler(void* before, void* /*event*/) {
  const bool is_cprofile =
      python<int(void*, const char*)>("PyObject_HasAttrString")(before, "enable") != 0;
  void* none = is_cprofile ? python<void*(void*, const char*, const char*, ...)>(
                                 "PyObject_CallMethod")(before, "enable", nullptr)
                           : call_sys("setprofile", "(O)", before);
  return none != nullptr && register_through_python(nullptr) == 0 ? none : nullptr;
}

/// Python must not run while dlopen holds the loader's lock: another thread could get its turn,
/// and wait for that lock while it holds the interpreter's. So this arranges for the registration
/// to run in this thread once dlopen has returned, where an exception also reaches the caller.
CUDAOP_DETAIL_COLD bool register_after_opening() {
  if (syscall(SYS_gettid) == getpid())
    return python<int(int (*)(void*), void*)>("Py_AddPendingCall")(register_through_python,
                                                                   nullptr) == 0;
  if (python<int()>("PyGILState_Check")() == 0) return false;
  static const struct {
    const char* name;
    void* (*function)(void*, void*);
    int takes_a_tuple;
    const char* documentation;
  } method = {"register_ops", register_from_profiler, 1, nullptr};
  void* hook = python<void*(const void*, void*, void*)>("PyCFunction_NewEx")(
      &method, call_sys("getprofile", nullptr, nullptr), nullptr);
  return call_sys("setprofile", "(O)", hook) != nullptr;
}

/// Called while the library is being opened, for each op and (with null) each note.
CUDAOP_DETAIL_COLD void announce_to_torch(const Op* op) {
  find_torch();
  if (libtorch.state == Torch::State::absent) return;
  const auto is_initialized = python<int()>("Py_IsInitialized");
  if (is_initialized == nullptr || is_initialized() == 0 ||
      dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
    if (const char* problem = op != nullptr ? register_without_python(*op) : nullptr)
      fprintf(stderr, "cudaop: error: %s: %s\n", op->name, problem);
    return;
  }
  static bool arranged = false;
  if (!arranged) arranged = register_after_opening();
  if (arranged) return;
  const int state = python<int()>("PyGILState_Ensure")();
  if (register_through_python(&arranged) != 0) python<void()>("PyErr_Print")();
  python<void(int)>("PyGILState_Release")(state);
}

}  // namespace cudaop::detail
#pragma GCC visibility pop

/// For Python, through ctypes.PyDLL: makes this library's kernels the ones that torch calls.
extern "C" __attribute__((visibility("default"), used)) inline int cudaop_register_with_torch() {
  cudaop::detail::find_torch();
  return cudaop::detail::register_through_python(nullptr);
}
