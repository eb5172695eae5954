#include <cudaop/detail/ops/launcher.hpp>

#include "arguments.hpp"

// A launch of cudaop.kernel that is like the last one which Python has checked. See _kernel.py.

namespace cudaop::native {
namespace {

/// The items of a plan, which is a tuple.
enum { kernel_item, device_item, stream_item, parameters_item };
/// Those of each parameter. The code is 'n' for a number, whose `form` is its cudaop_dl_type; or
/// 'T' or 'C' for an array of torch or CuPy, with its dtype; or 'N' for None; or 's' for bytes,
/// with their number. For a tensor that the kernel may change there is also
/// torch.is_inference_mode_enabled, and for any other argument None.
enum { code_item, type_item, form_item, inference_item };

constexpr int most_parameters = 64;

PyObject* interned(const char* name) { return PyUnicode_InternFromString(name); }

bool read_extent(PyObject* given, unsigned* sizes) {
  const bool is_tuple = PyTuple_CheckExact(given);
  const Py_ssize_t count = is_tuple ? PyTuple_Size(given) : 1;
  for (Py_ssize_t axis = 0; axis < 3; ++axis) {
    int64_t size = 1;
    if (axis < count && !read_integer(is_tuple ? PyTuple_GetItem(given, axis) : given, size))
      return false;
    if (size < 0 || size > INT32_MAX) return false;
    sizes[axis] = static_cast<unsigned>(size);
  }
  return count >= 1 && count <= 3;
}

bool read_array(char code, PyObject* array, PyObject* dtype, long device, int64_t& address,
                Kept& kept) {
  static PyObject* const names[] = {interned("dtype"), interned("data_ptr"), interned("get_device"),
                                    interned("data"),  interned("ptr"),      interned("device_id")};
  if (kept.add(PyObject_GetAttr(array, names[0])) != dtype) return false;
  PyObject* data = code == 'C' ? kept.add(PyObject_GetAttr(array, names[3])) : array;
  const auto number = [&](int name, int64_t& value) {
    PyObject* found =
        kept.add(code == 'C' ? PyObject_GetAttr(data, names[name + 3])
                             : PyObject_CallMethodObjArgs(data, names[name], nullptr));
    return found != nullptr && read_integer(found, value);
  };
  int64_t own = -1;
  return data != nullptr && number(1, address) && number(2, own) && own == device;
}

/// An inference tensor may be changed only in inference mode.
bool may_change(PyObject* tensor, PyObject* is_inference_mode, Kept& kept) {
  static PyObject* const name = interned("is_inference");
  return is_inference_mode == Py_None ||
         kept.add(PyObject_CallMethodObjArgs(tensor, name, nullptr)) == Py_False ||
         (PyErr_Occurred() == nullptr &&
          kept.add(PyObject_CallObject(is_inference_mode, nullptr)) == Py_True);
}

bool read_number(PyObject* value, PyObject* form, int64_t& word) {
  cudaop_dl_type type{};
  memcpy(&type, PyBytes_AsString(form), sizeof type);
  int64_t integer = value == Py_True ? 1 : 0;
  const bool is_real = type.code == detail::type_code<float>;
  const double real = is_real ? PyFloat_AsDouble(value) : 0;
  if (!is_real && !PyBool_Check(value) && !read_integer(value, integer)) return false;
  const bool overflows =
      type.bits == 32 && __builtin_isinf(static_cast<float>(real)) != __builtin_isinf(real);
  return !overflows && PyErr_Occurred() == nullptr &&
         detail::store_number(type, integer, real, word);
}

/// Returns the argument's bytes, which may lie in `word`, or null to decline.
void* read_argument(PyObject* parameter, PyObject* value, long device, int64_t& word, Kept& kept) {
  if (reinterpret_cast<PyObject*>(Py_TYPE(value)) != PyTuple_GetItem(parameter, type_item))
    return nullptr;
  const auto code = static_cast<char>(PyLong_AsLong(PyTuple_GetItem(parameter, code_item)));
  PyObject* form = PyTuple_GetItem(parameter, form_item);
  word = 0;
  if (code == 'N') return &word;
  if (code == 's')
    return PyBytes_Size(value) == PyLong_AsLong(form) ? PyBytes_AsString(value) : nullptr;
  if (code == 'T' || code == 'C')
    return read_array(code, value, form, device, word, kept) &&
                   may_change(value, PyTuple_GetItem(parameter, inference_item), kept)
               ? &word
               : nullptr;
  return read_number(value, form, word) ? &word : nullptr;
}

}  // namespace

PyObject* launch_kernel(PyObject* /*module*/, PyObject* const* given, Py_ssize_t /*count*/) {
  PyObject* const plan = given[0];
  PyObject* const values = given[3];
  PyObject* const parameters = PyTuple_GetItem(plan, parameters_item);
  auto& kernel =
      *static_cast<detail::LoadedKernel*>(PyLong_AsVoidPtr(PyTuple_GetItem(plan, kernel_item)));
  const long device = PyLong_AsLong(PyTuple_GetItem(plan, device_item));
  const Py_ssize_t count = PyTuple_Size(parameters);
  try {
    detail::LaunchShape shape{};
    unsigned shared[3];
    Arena arena;
    Kept kept(arena);
    int64_t words[most_parameters];
    void* arguments[most_parameters];
    bool fits = count == PyTuple_Size(values) && count <= most_parameters &&
                read_extent(given[1], shape.grid) && read_extent(given[2], shape.block) &&
                PyLong_CheckExact(given[4]) && read_extent(given[4], shared) &&
                detail::current_context() == kernel.context;
    for (Py_ssize_t i = 0; fits && i < count; ++i) {
      arguments[i] = read_argument(PyTuple_GetItem(parameters, i), PyTuple_GetItem(values, i),
                                   device, words[i], kept);
      fits = arguments[i] != nullptr;
    }
    PyObject* handle =
        fits ? kept.add(PyObject_CallObject(PyTuple_GetItem(plan, stream_item), nullptr)) : nullptr;
    if (handle == nullptr) {
      PyErr_Clear();
      Py_RETURN_FALSE;
    }
    shape.shared = shared[0];
    void* const stream = PyLong_AsVoidPtr(handle);
    // A full queue makes the launch wait.
    PyThreadState* thread = PyEval_SaveThread();
    try {
      detail::launch(kernel, shape, stream, arguments);
    } catch (const OpError&) {
      fits = false;
    }
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(fits ? 1 : 0);
  } catch (const OpError& error) {
    return raise(error.what());
  }
}

}  // namespace cudaop::native
