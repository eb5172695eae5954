#include "arguments.hpp"

namespace cudaop::native {
namespace {

/// METH_FASTCALL, which has not changed since Python 3.7, and is in the limited API from 3.10.
constexpr int fast_call = 0x80;

/// What such a function gets: `count` values, and after them one for each of the `keywords`.
struct Given {
  PyObject* const* values;
  Py_ssize_t count;
  /// A tuple, or null.
  PyObject* keywords;

  Py_ssize_t keyword_count() const { return keywords != nullptr ? PyTuple_Size(keywords) : 0; }
};

PyObject* fall_back(const Bound& bound, const Given& given) {
  Arena arena;
  Kept kept(arena);
  PyObject* tuple = kept.add(PyTuple_New(given.count));
  PyObject* named = given.keywords != nullptr ? kept.add(PyDict_New()) : nullptr;
  if (PyErr_Occurred() != nullptr) return nullptr;
  for (Py_ssize_t i = 0; i < given.count; ++i) {
    Py_INCREF(given.values[i]);
    PyTuple_SetItem(tuple, i, given.values[i]);
  }
  for (Py_ssize_t i = 0; i < given.keyword_count(); ++i) {
    if (PyDict_SetItem(named, PyTuple_GetItem(given.keywords, i), given.values[given.count + i]) !=
        0)
      return nullptr;
  }
  return PyObject_Call(bound.fallback, tuple, named);
}

/// Fills in a value for each of the op's arguments. Returns false if Python has to look at the
/// call.
bool put_in_order(const Bound& bound, const Given& given, PyObject** all) {
  const Py_ssize_t wanted = bound.op->argument_count;
  const Py_ssize_t first_default = wanted - PyTuple_Size(bound.defaults);
  const Py_ssize_t keyword_count = given.keyword_count();
  Py_ssize_t keywords_used = 0;
  for (Py_ssize_t slot = 0; slot < wanted; ++slot) {
    all[slot] = slot < given.count ? given.values[slot] : nullptr;
    for (Py_ssize_t i = 0; all[slot] == nullptr && i < keyword_count; ++i) {
      if (PyTuple_GetItem(given.keywords, i) != PyTuple_GetItem(bound.names, slot)) continue;
      all[slot] = given.values[given.count + i];
      ++keywords_used;
    }
    if (all[slot] != nullptr) continue;
    if (slot < first_default) return false;
    all[slot] = PyTuple_GetItem(bound.defaults, slot - first_default);
  }
  return given.count <= wanted && keywords_used == keyword_count;
}

/// The type of the first array, or null.
PyTypeObject* array_type(const cudaop_op& op, PyObject* const* arguments) {
  for (int slot = 0; slot < op.argument_count; ++slot) {
    PyObject* value = arguments[slot];
    if (op.parameters[slot].kind > CUDAOP_KIND_OUT || value == Py_None) continue;
    if ((op.parameters[slot].traits & CUDAOP_IS_LIST) == 0) return Py_TYPE(value);
    if (PyList_CheckExact(value) && PyList_Size(value) > 0)
      return Py_TYPE(PyList_GetItem(value, 0));
    if (PyTuple_CheckExact(value) && PyTuple_Size(value) > 0)
      return Py_TYPE(PyTuple_GetItem(value, 0));
  }
  return nullptr;
}

PyObject* try_function(const Bound& bound, const Given& given) {
  PyObject* all[detail::most_values];
  const bool is_in_order = given.count == bound.op->argument_count && given.keywords == nullptr;
  if (!is_in_order && !put_in_order(bound, given, all)) return Py_NotImplemented;
  PyObject* const* arguments = is_in_order ? given.values : all;
  PyTypeObject* type = array_type(*bound.op, arguments);
  if (!is_torch_type(type)) return call_with_arrays(bound, arguments, type);
  return bound.takes_torch && !has_function_mode() ? call_with_torch(bound, arguments)
                                                   : Py_NotImplemented;
}

/// The dispatcher passes its keys first, and leaves out trailing defaults.
PyObject* try_kernel(const Bound& bound, const Given& given) {
  PyObject* all[detail::most_values];
  if (PyTuple_Size(bound.defaults) != bound.op->argument_count || given.keyword_count() > 0 ||
      !put_in_order(bound, {given.values + 1, given.count - 1, nullptr}, all))
    return Py_NotImplemented;
  return call_with_torch(bound, all);
}

template <PyObject* (*attempt)(const Bound&, const Given&)>
PyObject* call_bound(PyObject* capsule, PyObject* const* values, Py_ssize_t count,
                     PyObject* keywords) {
  const auto& bound = *static_cast<const Bound*>(PyCapsule_GetPointer(capsule, nullptr));
  try {
    const Given given{values, count, keywords};
    PyObject* result = attempt(bound, given);
    return result != Py_NotImplemented ? result : fall_back(bound, given);
  } catch (...) {
    return raise(detail::current_error(bound.op->name));
  }
}

void free_bound(PyObject* capsule) {
  const auto* bound = static_cast<const Bound*>(PyCapsule_GetPointer(capsule, nullptr));
  Py_DECREF(bound->fallback);
  Py_DECREF(bound->defaults);
  Py_XDECREF(bound->names);
  delete bound;
}

template <PyObject* (*attempt)(const Bound&, const Given&)>
PyObject* function_of(const Bound& bound) {
  static PyMethodDef method{
      "op", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_bound<attempt>)),
      fast_call | METH_KEYWORDS, nullptr};
  Py_INCREF(bound.fallback);
  Py_INCREF(bound.defaults);
  Py_XINCREF(bound.names);
  PyObject* capsule = PyCapsule_New(new Bound(bound), nullptr, free_bound);
  PyObject* function = capsule != nullptr ? PyCFunction_NewEx(&method, capsule, nullptr) : nullptr;
  Py_XDECREF(capsule);
  return function;
}

PyObject* bind(PyObject* /*module*/, PyObject* arguments) {
  Bound bound{};
  int takes_torch = 0;
  if (PyArg_ParseTuple(arguments, "O&O&OO!O!p", to_pointer<cudaop_table_2>, &bound.table,
                       to_pointer<cudaop_op>, &bound.op, &bound.fallback, &PyTuple_Type,
                       &bound.names, &PyTuple_Type, &bound.defaults, &takes_torch) == 0)
    return nullptr;
  bound.takes_torch = takes_torch != 0;
  return function_of<try_function>(bound);
}

PyObject* bind_kernel(PyObject* /*module*/, PyObject* arguments) {
  Bound bound{};
  if (PyArg_ParseTuple(arguments, "O&O&OO!", to_pointer<cudaop_table_2>, &bound.table,
                       to_pointer<cudaop_op>, &bound.op, &bound.fallback, &PyTuple_Type,
                       &bound.defaults) == 0)
    return nullptr;
  return function_of<try_kernel>(bound);
}

PyMethodDef functions[] = {
    {"bind", bind, METH_VARARGS, nullptr},
    {"bind_kernel", bind_kernel, METH_VARARGS, nullptr},
    {"attach_torch", attach_torch, METH_VARARGS, nullptr},
    {"is_ordinary", is_ordinary, METH_O, nullptr},
    {"use_torch", use_torch, METH_O, nullptr},
    {"add_arrays", add_arrays, METH_VARARGS, nullptr},
    {"launch_kernel", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(launch_kernel)),
     fast_call, nullptr},
    {"add_xla_op", add_xla_op, METH_VARARGS, nullptr},
    {"xla_handlers", xla_handlers, METH_NOARGS, nullptr},
    {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, functions};

}  // namespace
}  // namespace cudaop::native

extern "C" __attribute__((visibility("default"))) PyObject* PyInit__native() {
  PyObject* module = PyModule_Create(&cudaop::native::definition);
  // The package and the tool can be installed apart.
  if (module != nullptr) PyModule_AddIntConstant(module, "version", 2);
  return module;
}
